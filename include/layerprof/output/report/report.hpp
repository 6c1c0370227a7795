// Whole reports: a table with the sentences around it, the advice, and the bottleneck report.
#pragma once

#include "layerprof/analysis/advice/advice.hpp"
#include "layerprof/output/file/save.hpp"
#include "layerprof/output/report/cost_notes.hpp"
#include "layerprof/output/report/engine_notes.hpp"
#include "layerprof/output/report/formats.hpp"
#include "layerprof/output/report/headlines.hpp"
#include "layerprof/output/report/notes.hpp"
#include "layerprof/output/report/roof_notes.hpp"

LAYERPROF_COLD_BEGIN

// How many calls the events view shows in text and Markdown, unless `top` is set.
constexpr std::size_t default_top_events = 100;

struct Report {
  Notes headlines;
  List<TableRow> rows;
  Notes notes;
};

// What the command adds to a report.
struct Additions : MoreRules {
  void (*annotate)(Report&, const ProfileData&, View) = nullptr;
};

inline void note_dropped_events(Notes& notes, const ProfileData& profile, View view) {
  if (view == View::events && overwritten_events(profile) != 0)
    add_note(notes, "dropped_events", "{}", {dropped_events_note(overwritten_events(profile))});
}

// With the notes that these rows need. `title` says which step they are of, if of only one.
inline Report report_with(List<TableRow> rows, const Forest& tree, const ProfileData& profile,
                          const TableOptions& options, const std::string& title) {
  Report report{{}, std::move(rows), {}};
  add_step_headlines(report.headlines, tree, profile);
  add_engine_headlines(report.headlines, tree, profile);
  add_wall_headline(report.headlines, profile);
  add_device_headlines(report.headlines, profile);
  add_utilization_headlines(report.headlines, tree, profile);
  add_overhead_headline(report.headlines, tree, profile);

  const InclusiveFigures all = sum_of_roots(tree, Roots::all);
  Notes& notes = report.notes;
  if (!title.empty()) add_note(notes, "one_step", "{}", {title});
  if (profile.tracks.empty() && profile.functions.empty()) note_emptiness(notes, profile);
  if (options.view == View::kernels && all.device.kernel_ns == 0)
    add_note(notes, "no_kernels", "The profile has no times of single GPU kernels.");
  if (options.view == View::functions)
    add_note(notes, "no_samples",
             "There are no samples of functions. `layerprof run --functions` takes them.");
  note_busy_machine(notes, tree, profile.clock);
  if (options.view == View::events && report.rows.empty() && !profile.producer.empty())
    add_note(notes, "no_events", "The file has no single calls on the host.");
  // A worker's own copy of a row does not know that the row declared a cost.
  const Forest merged = options.by_thread ? build_tree(profile, {}) : Forest();
  note_costs(notes, options.by_thread ? merged : tree, profile, options.view);
  note_models(notes, profile);
  if (options.view == View::events || !title.empty()) note_merged_calls(notes, profile);
  note_unknown_costs(notes, profile);
  note_marks(notes, report.rows);
  note_rows(notes, report.rows, options, profile);
  if (has_folds(report.rows)) note_slow_layers(notes, tree, profile.clock);  // a fold hides them
  is_of_engine(profile) ? note_context_growth(notes, tree, profile)
                        : note_growth(notes, tree, profile.clock);
  note_engine_memory(notes, profile);
  if (all.beside_ns != 0)
    add_note(notes, "concurrent", "{time} ran concurrently, beside the rows that it is under, {}",
             {all.beside_ns, is_nested(options.view)
                                 ? "and is not in their totals. Its share can pass 100 %."
                                 : "and the shares include it."});
  note_deadlines(notes, tree, profile);
  if (has_roofline(options)) note_roofline(notes, report.rows, profile);
  note_pools_and_counters(notes, profile);
  note_split_steps(notes, profile);
  note_engine(notes, profile);
  note_device_overhead(notes, profile);
  note_clock(notes, report.rows, profile.clock);
  note_recording(notes, profile);
  note_time_left_out(notes, tree, profile.schedule);
  note_dropped_events(notes, profile, options.view);
  return report;
}

inline Report report_of(const ProfileData& profile, const TableOptions& options,
                        const std::string& title, const Additions& more = {}) {
  const Forest tree = build_tree(profile, options);
  Report report = report_with(rows_of(tree, profile, options), tree, profile, options, title);
  if (more.annotate != nullptr) more.annotate(report, profile, options.view);
  return report;
}

// Breaks at spaces. `lead` starts the first line, and `indent` spaces each of the others.
inline void append_wrapped(String& out, const std::string& lead, Text text, std::size_t max_width,
                           std::size_t indent) {
  std::size_t width = lead.size();
  bool is_first = true;
  out += lead;
  for_each_part(text, ' ', [&](Text part) {
    const std::size_t word_width = width_of(string_of(part));
    if (!std::exchange(is_first, false)) {
      // A figure keeps room for its unit.
      const char last = part.data[part.size - 1];
      const std::size_t unit_width = last >= '0' && last <= '9' ? std::strlen(" ms") : 0;
      const bool fits = max_width == 0 || width + 1 + word_width + unit_width <= max_width;
      out += fits ? ' ' : '\n';
      out.append(fits ? 0 : indent, ' ');
      width = fits ? width + 1 : indent;
    }
    out += part;
    width += word_width;
  });
  out += '\n';
}

// In Markdown, each note is a paragraph.
inline void append_notes(String& out, const Notes& notes, const TableOptions& options) {
  for (const Note& note : notes) {
    if (options.format != Format::markdown) {
      append_wrapped(out, {}, text_of(note.text), options.width, 2);
      continue;
    }
    const bool starts_a_list = note.text[0] == '+' || note.text[0] == '-';  // a step's name can
    fill_in(out, "{}{}{}\n",
            {out.empty() ? "" : "\n", starts_a_list ? "\\" : "", markdown_text(note.text)});
  }
}

inline String laid_out(const Report& report, const TableOptions& options) {
  String out;
  const Notes& headlines = report.headlines;
  if (!report.rows.empty()) append_notes(out, headlines, options);
  if (!out.empty()) out += '\n';
  if (!report.rows.empty() && options.format == Format::markdown) {
    append_markdown(out, report.rows, options);
  } else if (!report.rows.empty()) {
    const TextTable table(report.rows, options);
    // The profiler's cost goes beside the headline before it, where there is room.
    if (headlines.size() >= 2 && text_of(headlines.back().rule) == text_of("overhead")) {
      const std::size_t used =
          width_of(headlines[headlines.size() - 2].text) + headlines.back().text.size();
      if (used + 4 <= table.width())
        out.replace(out.rfind('\n', out.size() - 3), 1, table.width() - used, ' ');
    }
    table.append_to(out);
    if (!report.notes.empty()) out += '\n';
  }
  append_notes(out, report.notes, options);
  return out;
}

// What was lost, misused or left out. It goes with tables that have no place for notes.
inline Notes warnings_of(const ProfileData& profile, const TableOptions& options) {
  Notes notes;
  note_split_steps(notes, profile);
  note_unknown_costs(notes, profile);
  note_recording(notes, profile);
  note_dropped_events(notes, profile, options.view);
  return notes;
}

// The options must be valid, and the profile already narrowed to any step that they pick.
inline String formatted_table(const ProfileData& profile, TableOptions options,
                              const std::string& title, const Additions& more) {
  if (options.format == Format::csv) {
    if (options.fold == Fold::automatic) options.fold = Fold::off;
    List<TableRow> rows = rows_of(build_tree(profile, options), profile, options);
    for (const Note& warning : warnings_of(profile, options)) {
      if (!rows.empty()) rows[0].notes += concat({rows[0].notes.empty() ? "" : " ", warning.text});
    }
    return csv_table(rows, options);
  }
  if (options.view == View::events && options.top == 0) options.top = default_top_events;
  return laid_out(report_of(profile, options, title, more), options);
}

inline String heading_text(const std::string& heading, const TableOptions& options) {
  if (options.format == Format::markdown) return concat({"### ", heading, "\n\n"});
  return concat({heading, '\n', String(heading.size(), '-'), '\n'});
}

// In text, `lead` starts the first line and the others line up after it. In Markdown, `pattern`
// holds the lead and the text.
inline void append_item(String& out, const std::string& lead, Text text, const char* pattern,
                        const TableOptions& options) {
  if (options.format == Format::markdown)
    return fill_in(out, pattern, {lead, markdown_text(string_of(text))});
  const std::size_t width = options.width == 0 ? 0 : larger(options.width, lead.size() + 20);
  append_wrapped(out, lead, text, width, lead.size());
}

inline String headline_of(const Finding& finding, std::uint64_t whole_ns) {
  return sentence(
      finding.saving_ns == 0 ? "{}." : "{}. A fix could save up to {time}, {percent} of the run.",
      {finding.message, finding.saving_ns, smaller(share_of(finding.saving_ns, whole_ns), 1.0)});
}

inline String advice_text(const ProfileData& profile, const TableOptions& options,
                          const MoreRules& more) {
  constexpr std::size_t most_by_default = 3;
  Advice advice = advice_on(profile, more);
  const List<Finding> findings = worth_printing(std::move(advice.findings));
  String out = heading_text("Advice", options);
  if (findings.empty()) out += "No warnings.\n";
  for (std::size_t i = 0; i < findings.size(); ++i) {
    if (i == most_by_default && !options.bottleneck) {
      fill_in(out, "\n{} has {# more finding}.\n",
              {option_text(profile.is_in_command, "BOTTLENECK"), findings.size() - i});
      break;
    }
    String lead = sentence("{}. ", {i + 1});
    append_item(out, lead, text_of(headline_of(findings[i], advice.whole_ns)), "{}**{}**\n",
                options);
    lead.assign(lead.size(), ' ');
    for_each_part(text_of(concat({findings[i].evidence, "\nTry: ", findings[i].suggestion, '.'})),
                  '\n', [&](Text line) { append_item(out, lead, line, "{}- {}\n", options); });
  }
  return out;
}

// Lists the compilers and settings that the scopes were built with.
inline String builds_text(const ProfileData& profile) {
  List<std::uint32_t> seen;
  String text;
  for (const TrackData& track : profile.tracks) {
    for (const PathData& path : track.paths) {
      bool is_new = path.build.compiler != Build::unknown;
      for (const std::uint32_t bits : seen) is_new &= bits != path.build.bits();
      if (!is_new) continue;
      seen.push_back(path.build.bits());
      fill_in(text, text.empty() ? "{}" : "; {}", {build_text(path.build)});
    }
  }
  return text;
}

inline String clock_text(const ClockData& clock) {
  String text = sentence("{} at {}{}, with a resolution of ",
                         {clock.name, quantity_text(clock.ticks_per_second),
                          clock.ticks_per_second < 1000 ? " Hz" : "Hz"});
  fill_in(text, clock.resolution_ns() < 1 ? "under 1 ns" : "{time}", {clock.resolution_ns()});
  return text;
}

// The lines of the Environment section, without those whose value is unknown.
inline List<Fact> environment_of(const ProfileData& profile) {
  String line;
  const auto append_fact = [&](const char* pattern, const char* key) {
    const String value = fact_of(profile, key);
    if (!value.empty()) fill_in(line, pattern, {value});
  };
  List<Fact> facts;
  const auto end_line = [&](const char* key) { add_fact(facts, key, std::exchange(line, {})); };
  add_fact(facts, "Program", printable(profile.program));
  append_fact("{}, ", "cpu");
  append_fact("{}", "architecture");
  append_fact(", {} usable", "cpus");
  end_line("CPU");
  append_fact("{}", "system");
  append_fact(" {}", "release");
  end_line("System");
  add_fact(facts, "Built with", builds_text(profile));
  if (!profile.engine.features.empty())
    fill_in(line, "{} {}, built with {}",
            {profile.engine.name, profile.engine.version, profile.engine.features});
  end_line("Engine");
  add_fact(facts, "Traced by", printable(profile.producer));
  if (profile.producer.empty()) add_fact(facts, "Clock", clock_text(profile.clock));
  add_fact(facts, "CPU peaks", peaks_text(profile));
  append_fact("runtime {}", "cuda_runtime");
  append_fact(", driver {}", "cuda_driver");
  end_line("CUDA");
  for (const DeviceData& device : profile.devices) {
    fill_in(line, device.name.empty() ? "unnamed" : "{}", {device.name});
    append_fact(", capability {}", sentence("gpu{}_capability", {device.index}).c_str());
    if (device.memory_bytes != 0) fill_in(line, ", {bytes}", {device.memory_bytes});
    if (const Peaks peaks = gpu_peaks_of(device, profile))
      fill_in(line, ", {}", {rates_text(peaks)});
    end_line(sentence("GPU {}", {device.index}).c_str());
  }
  return facts;
}

inline TableOptions top_by_self_time(TableOptions options, bool is_on_device) {
  options.view = View::flat;
  if (options.top == 0) options.top = 15;
  options.sort = is_on_device ? "device_self" : "self";
  if (replaces_defaults(options.columns)) return options;
  options.columns = concat(
      {is_on_device ? "calls,device_self,device_self_percent,device_total,device_mean,source,"
                    : "calls,outermost_calls,self,self_percent,total,mean,source,",
       options.columns});
  return options;
}

// The advice follows it.
inline String bottleneck_report(const ProfileData& profile, const TableOptions& options,
                                const std::string& title, const Additions& more) {
  constexpr std::size_t key_width = 12;
  String out = heading_text("Environment", options);
  for (auto& [key, value] : environment_of(profile)) {
    if (options.format != Format::markdown) key.resize(larger(key.size() + 1, key_width), ' ');
    append_item(out, key, text_of(value), "- {}: {}\n", options);
  }

  // The first table has the headlines and the notes.
  const Forest tree = build_tree(profile, options);
  const bool by_device = goes_by_device(tree);
  const auto append_top = [&](const char* heading, const TableOptions& top, bool is_first) {
    out += '\n';
    out += heading_text(sentence("The top {}{}", {top.top, heading}), options);
    Report report = is_first ? report_of(profile, top, title, more)
                             : Report{{}, rows_of(tree, profile, top), {}};
    const bool is_on_device = top.sort == "device_self";
    if (is_on_device)
      report.rows.remove_if([](const TableRow& row) { return row.device_self_ns == 0; });
    out += laid_out(report, top);
  };
  const DeviceTimeFigures device = sum_of_roots(tree, Roots::all).device;
  if (!by_device) append_top(" by self time", top_by_self_time(options, false), true);
  if (device.summed_ns != 0) append_top(" on the GPU", top_by_self_time(options, true), by_device);
  if (device.kernel_ns != 0) {
    TableOptions kernels = top_by_self_time(options, true);
    kernels.view = View::kernels;
    kernels.columns = options.columns;
    append_top(" kernels", kernels, false);
  }
  if (by_device) append_top(" by self time on the host", top_by_self_time(options, false), false);
  return out;
}

// The options must be valid, and the profile already narrowed to any step that they pick. CSV holds
// one table and nothing else.
inline String whole_report(const ProfileData& profile, const TableOptions& options,
                           const std::string& title, const Additions& more) {
  if (options.format == Format::csv)
    return formatted_table(profile,
                           options.bottleneck
                               ? top_by_self_time(options, goes_by_device(build_tree(profile, {})))
                               : options,
                           title, more);
  String text = options.bottleneck ? bottleneck_report(profile, options, title, more)
                                   : formatted_table(profile, options, title, more);
  if (options.advice || options.bottleneck)
    text += concat({'\n', advice_text(profile, options, more)});
  return text;
}

// Goes above the default table, where that stands in for the one that was asked for.
inline String complaint_text(const std::string& problem, std::size_t width) {
  String out;
  append_wrapped(out, {}, text_of(sentence("layerprof: {}. Here is the default table.", {problem})),
                 width, 2);
  out += '\n';
  return out;
}

// The whole report. It is in colour if options.color is set, wherever it will be written.
inline String table_of(const ProfileData& profile, const TableOptions& options,
                       const Additions& more = {}) {
  String problem = problem_with(options);
  if (problem.empty()) {
    if (trimmed(text_of(options.step)).size == 0) return whole_report(profile, options, {}, more);
    const OneStep step = one_step(profile, options.step);
    if (step.problem.empty()) return whole_report(step.profile, options, step.title, more);
    problem = step.problem;
  }
  TableOptions defaults;
  defaults.width = options.width;
  defaults.ascii = options.ascii;
  defaults.color = options.color;
  return concat(
      {complaint_text(problem, options.width), formatted_table(profile, defaults, {}, more)});
}

LAYERPROF_COLD_END
