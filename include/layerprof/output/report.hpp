// A table with the sentences around it, laid out in any format.
#pragma once

#include "layerprof/output/csv.hpp"
#include "layerprof/output/markdown.hpp"
#include "layerprof/output/notes.hpp"
#include "layerprof/output/text_table.hpp"

LAYERPROF_COLD_BEGIN

// How many calls the events view shows in text and Markdown, unless `top` is set.
constexpr std::size_t default_top_events = 100;

struct Report {
  Sentences headlines;
  String overhead;
  List<TableRow> rows;
  Sentences notes;
};

inline Report report_of(const ProfileData& profile, const TableOptions& options,
                        const std::string& title) {
  const Forest tree = build_tree(profile, options);
  const InclusiveFigures all = sum_of_roots(tree, Roots::all);
  Report report{step_headlines(tree, profile.clock),
                overhead_headline(all, profile),
                rows_of(tree, profile, options),
                {}};

  add_device_headlines(report.headlines, profile);
  Sentences& notes = report.notes;
  if (!title.empty()) notes.push_back(title);
  if (profile.tracks.empty()) notes.push_back(advice_for_empty(profile));
  // A worker's own copy of a row does not know that the row declared a cost.
  const Forest merged = options.by_thread ? build_tree(profile, {}) : Forest();
  note_costs(notes, options.by_thread ? merged : tree, options.view);
  if (options.view == View::events || !title.empty()) note_merged_calls(notes, profile);
  note_problems(notes, profile);
  note_rows(notes, report.rows, options);
  note_concurrency(notes, all, options.view);
  note_deadlines(notes, tree, profile);
  if (has_roofline(options)) note_roofline(notes, report.rows, profile);
  note_pools(notes, profile);
  note_counters(notes, profile);
  note_device_overhead(notes, profile);
  note_recording(notes, profile);
  note_time_left_out(notes, tree, profile.schedule);
  if (options.view == View::events && overwritten_events(profile) != 0) {
    notes.push_back(dropped_events_note(overwritten_events(profile)));
  }
  return report;
}

// Breaks at spaces, and indents what follows a break.
inline void append_wrapped(std::string& out, const std::string& sentence, std::size_t max_width,
                           const std::string& indent = "  ") {
  std::size_t width = 0;
  for_each_part(text_of(sentence), ' ', [&](Text part) {
    const String word = string_of(part);
    const bool fits = max_width == 0 || width + 1 + width_of(word) <= max_width;
    if (width != 0) out += fits ? " " : concat({'\n', indent});
    width = (width == 0 ? 0 : fits ? width + 1 : indent.size()) + width_of(word);
    out += word;
  });
  out += '\n';
}

inline String text_report(const Report& report, const TableOptions& options) {
  String out;
  if (!report.rows.empty()) {
    const TextTable table(report.rows, options);
    for (const std::string& headline : report.headlines)
      append_wrapped(out, headline, options.width);
    if (!report.overhead.empty()) {
      // Beside a single headline where there is room, and otherwise on a line of its own.
      const std::size_t used = report.headlines.size() == 1
                                   ? width_of(report.headlines[0]) + report.overhead.size()
                                   : SIZE_MAX / 2;
      if (used + 4 <= table.width()) out.replace(out.size() - 1, 1, table.width() - used, ' ');
      append_wrapped(out, report.overhead, options.width);
    }
    if (!out.empty()) out += '\n';
    table.append_to(out);
    if (!report.notes.empty()) out += '\n';
  }
  for (const std::string& note : report.notes) append_wrapped(out, note, options.width);
  return out;
}

inline String markdown_report(const Report& report, const TableOptions& options) {
  String out;
  const auto append_paragraph = [&out](const std::string& text) {
    if (text.empty()) return;
    const bool starts_a_list = text[0] == '+' || text[0] == '-';  // a step's name can
    out += concat({out.empty() ? "" : "\n", starts_a_list ? "\\" : "", markdown_text(text), '\n'});
  };
  if (!report.rows.empty()) {
    for (const std::string& headline : report.headlines) append_paragraph(headline);
    append_paragraph(report.overhead);
    if (!out.empty()) out += '\n';
    append_markdown(out, report.rows, options);
  }
  for (const std::string& note : report.notes) append_paragraph(note);
  return out;
}

inline String laid_out(const Report& report, const TableOptions& options) {
  return options.format == Format::markdown ? markdown_report(report, options)
                                            : text_report(report, options);
}

// The options must be valid, and the profile already narrowed to any step that they pick.
inline String formatted_table(const ProfileData& profile, TableOptions options,
                              const std::string& title) {
  if (options.format == Format::csv) {
    if (options.fold == Fold::automatic) options.fold = Fold::off;
    return csv_table(rows_of(build_tree(profile, options), profile, options), options);
  }
  if (options.view == View::events && options.top == 0) options.top = default_top_events;
  return laid_out(report_of(profile, options, title), options);
}

LAYERPROF_COLD_END
