// table() and print().
#pragma once

#include "layerprof/hosted/process.hpp"
#include "layerprof/os/file.hpp"
#include "layerprof/os/libc.hpp"
#include "layerprof/output/bottleneck.hpp"

LAYERPROF_COLD_BEGIN

// The options must be valid, and the profile already narrowed to any step that they pick. CSV holds
// one table and nothing else.
inline String whole_report(const ProfileData& profile, const TableOptions& options,
                           const std::string& title) {
  if (options.format == Format::csv)
    return formatted_table(profile, options.bottleneck ? top_by_self_time(options) : options,
                           title);
  if (options.bottleneck) return bottleneck_report(profile, options, title);
  return concat({formatted_table(profile, options, title),
                 options.advice ? concat({'\n', advice_text(profile, options)}) : ""});
}

// The whole report. It is in colour if options.color is set, wherever it will be written.
inline String table_of(const ProfileData& profile, const TableOptions& options) {
  String problem = problem_with(options);
  if (problem.empty()) {
    if (trimmed(text_of(options.step)).size == 0) return whole_report(profile, options, {});
    const OneStep step = one_step(profile, options.step);
    if (step.problem.empty()) return whole_report(step.profile, options, step.title);
    problem = step.problem;
  }
  TableOptions defaults;
  defaults.width = options.width;
  defaults.ascii = options.ascii;
  defaults.color = options.color;
  String out;
  append_wrapped(out, concat({"layerprof: ", problem, ". Here is the default table."}),
                 options.width);
  return concat({out, '\n', formatted_table(profile, defaults, {})});
}

// Writes text_for(options), with those options changed that the stream cannot show.
template <class TextFor>
void print_as_fits(std::FILE* stream, const TableOptions& given, TextFor text_for) {
  const ErrnoGuard errno_guard;
  const auto hidden = own_work();
  TableOptions options = given;
  options.color = options.color && shows_color(stream);
  options.ascii = options.ascii || !takes_utf8(stream);
  write_to_stream(stream, text_of(text_for(options)));
}

inline void print_to(std::FILE* stream, const Profile& profile, const TableOptions& options) {
  print_as_fits(stream, options, [&](const TableOptions& fitting) {
    return table_of(ProfileAccess::data(profile), fitting);
  });
}

LAYERPROF_COLD_END
