#include "functions/function_report.hpp"

#include <algorithm>
#include <cmath>

#include "columns.hpp"
#include "functions/mix.hpp"

namespace cli {
namespace {

using layerprof::Row;

struct LoosePlace {
  std::uint64_t lp::FunctionData::*samples;
  const char* name;
};

constexpr std::array<LoosePlace, 3> loose_places{
    {{&lp::FunctionData::between_steps, "(between steps)"},
     {&lp::FunctionData::outside_scopes, "(no layer)"},
     {&lp::FunctionData::on_other_threads, "(other threads)"}}};

std::uint64_t count_samples(const lp::ProfileData& profile) {
  std::uint64_t samples = 0;
  for (const lp::FunctionData& function : profile.functions) {
    for (const LoosePlace& place : loose_places) samples += function.*place.samples;
  }
  for (const lp::TrackData& track : profile.tracks) {
    for (const lp::PathData& path : track.paths) {
      for (const lp::SampleRecord& record : path.samples)
        samples += record.samples + record.worker_samples;
    }
  }
  return samples;
}

// With 95 % confidence, at a share of a half, where it is largest.
void note_sample_count(lp::Notes& notes, const lp::ProfileData& profile) {
  const std::uint64_t samples = count_samples(profile);
  lp::add_note(notes, samples < Mix::enough_samples ? "few_samples" : "samples",
               "Functions: {# sample}, one for each {time} that a thread ran. A share of them all "
               "is good to {rate} points{}.",
               {samples, sample_period_ns(profile),
                98 / std::sqrt(static_cast<double>(std::max<std::uint64_t>(samples, 1))),
                samples < 10 * Mix::enough_samples ? ", so run it for longer" : ""});
}

// A step's self time has a row of its own below its children. 0 if that is not shown.
std::size_t unattributed_row_of(const lp::List<lp::TableRow>& rows, std::size_t step) {
  bool are_children_sampled = false;
  for (std::size_t i = step + 1; i < rows.size() && rows[i].depth > rows[step].depth; ++i) {
    are_children_sampled |= !rows[i].samples.empty();
    const bool is_most = 2 * rows[i].total_ns > rows[step].total_ns;
    // An engine's nodes that were timed with no hooks have their samples in the step.
    if (rows[i].kind == Row::Kind::unattributed && rows[i].depth == rows[step].depth + 1)
      return are_children_sampled || is_most ? i : 0;
  }
  return 0;
}

// A row's name, with its parent's where another row has the same.
std::vector<std::string> layer_names(const lp::Forest& tree) {
  std::map<std::string, int> uses;
  for (std::uint32_t id = 1; id < tree.size(); ++id)
    uses[tree[id].name] += tree[id].own.samples.empty() ? 0 : 1;
  std::vector<std::string> names(tree.size());
  for (std::uint32_t id = 1; id < tree.size(); ++id) {
    const lp::Group& group = tree[id];
    names[id] = lp::name_of(group);
    if (group.kind == Row::Kind::step && !group.children.empty()) {
      names[id] += "/(unattributed)";
    } else if (uses[group.name] > 1 && group.parent != lp::top_group && !tree.is_of_engine) {
      names[id].insert(0, lp::name_of(tree[group.parent]) + '/');
    }
  }
  return names;
}

std::string functions_csv(const std::vector<FunctionRow>& rows, std::uint64_t all_samples,
                          std::uint64_t period_ns) {
  std::string text = "name,library,samples,percent,cpu_ns,instructions,layers\n";
  for (const FunctionRow& row : rows) {
    const std::uint64_t samples = row.mix.samples();
    text += lp::concat({lp::csv_text(row.name), ',', lp::csv_text(row.library), ',',
                        std::to_string(samples), ',',
                        lp::csv_cell(lp::ratio_cell(samples, all_samples, 100)), ',',
                        std::to_string(samples * period_ns), ',', row.mix.instructions_text(), ',',
                        lp::csv_text(layers_text(row, SIZE_MAX)), '\n'});
  }
  return text;
}

std::string functions_text(const std::vector<FunctionRow>& rows, const lp::ProfileData& profile,
                           const layerprof::TableOptions& options) {
  const bool is_markdown = options.format == layerprof::Format::markdown;
  const std::size_t width = options.width == 0 || is_markdown ? 1000 : options.width;
  const std::uint64_t all_samples = count_samples(profile);
  std::vector<Cells> cells{{"Function", "Library", "Samples", "%", "Instructions", "In layers"}};
  for (const FunctionRow& row : rows) {
    cells.push_back(
        {lp::elided(lp::printable(row.name), std::max<std::size_t>(width / 3, 12), "..."),
         lp::elided(lp::printable(row.library), std::max<std::size_t>(width / 6, 12), "..."),
         std::to_string(row.mix.samples()),
         lp::decimal_text(100 * lp::share_of(row.mix.samples(), all_samples)),
         row.mix.instructions_text(), ""});
  }
  std::size_t used = 0;
  lp::for_each_part(
      lp::text_of(columns_text(cells, "llrrll", false)), '\n',
      [&used](lp::Text line) { used = std::max(used, lp::width_of(lp::string_of(line))); });
  for (std::size_t i = 0; i < rows.size() && !profile.tracks.empty(); ++i)
    cells[i + 1].back() =
        layers_text(rows[i], std::clamp<std::size_t>(lp::minus(width, used + 2), 20, 80));
  return columns_text(cells, "llrrll", is_markdown);
}

}  // namespace

std::vector<FunctionRow> function_rows(const lp::ProfileData& profile, bool has_whole_names) {
  const std::vector<SampledCode> code = sampled_code_of(profile);
  std::map<std::pair<std::string, std::string>, FunctionRow> by_name;
  const auto add = [&](std::size_t function, const std::string& layer, std::uint64_t samples) {
    if (samples == 0) return;
    const std::string& name =
        has_whole_names ? profile.functions[function].name : code[function].name;
    const std::string& library =
        has_whole_names ? profile.functions[function].library : code[function].library;
    FunctionRow& row =
        by_name.try_emplace({name, library}, FunctionRow{name, library, {}, {}}).first->second;
    row.mix.add(code[function], samples);
    row.layers[layer] += samples;
  };
  const lp::Forest tree = lp::build_tree(profile, {});
  const lp::Forest folded = lp::folded(tree, {});
  const std::vector<std::string> names = layer_names(folded);
  for (std::uint32_t id = 1; id < folded.size(); ++id) {
    for (const lp::SampleRecord& record : folded[id].own.samples)
      add(record.function, names[id], record.samples + record.worker_samples);
  }
  for (std::size_t i = 0; i < code.size(); ++i) {
    for (const LoosePlace& place : loose_places)
      add(i, place.name, profile.functions[i].*place.samples);
  }

  std::vector<FunctionRow> rows;
  rows.reserve(by_name.size());
  for (auto& [key, row] : by_name) rows.push_back(std::move(row));
  std::stable_sort(rows.begin(), rows.end(), [](const FunctionRow& a, const FunctionRow& b) {
    return a.mix.samples() > b.mix.samples();
  });
  return rows;
}

std::string layers_text(const FunctionRow& row, std::size_t width) {
  std::vector<std::pair<std::string, std::uint64_t>> layers(row.layers.begin(), row.layers.end());
  std::stable_sort(layers.begin(), layers.end(),
                   [](const auto& a, const auto& b) { return a.second > b.second; });
  while (200 * layers.back().second < row.mix.samples() && layers.size() > 1) layers.pop_back();
  if (layers.size() == 1) return lp::elided(lp::printable(layers[0].first), width, "...");
  lp::String text;
  for (std::size_t i = 0; i < layers.size(); ++i) {
    const lp::String layer = lp::sentence(
        "{}{} {} %", {i == 0 ? "" : ", ", layers[i].first,
                      lp::rounded(100 * lp::share_of(layers[i].second, row.mix.samples()))});
    if (i != 0 && lp::width_of(text + layer) + std::strlen(", 99 more") > width)
      return text + ", " + std::to_string(layers.size() - i) + " more";
    text += layer;
  }
  return std::move(text);
}

void add_function_lines(lp::List<lp::TableRow>& rows, const lp::ProfileData& profile) {
  const std::vector<SampledCode> code = sampled_code_of(profile);
  for (std::size_t i = 0; i < rows.size(); ++i) {
    Mix mix;
    mix.add(code, rows[i].samples);
    const std::uint64_t sampled_ns = mix.samples() * sample_period_ns(profile);
    if (mix.samples() < Mix::least_samples ||
        100 * std::max(rows[i].self_ns, sampled_ns) < 2 * rows[i].whole.total_ns)
      continue;
    const std::size_t unattributed = unattributed_row_of(rows, i);
    const bool is_in_part =
        unattributed == 0 && rows[i].kind != Row::Kind::step && rows[i].self_ns < rows[i].total_ns;
    lp::String& line = rows[unattributed != 0 ? unattributed : i].line_below;
    line = (is_in_part ? "in itself: " : "") + mix.text();
    if (mix.share_of_workers() >= 0.1 && !lp::is_of_engine(profile))
      lp::fill_in(line, "; {} % on other threads", {lp::rounded(100 * mix.share_of_workers())});
  }
}

void add_function_notes(lp::Notes& notes, const lp::ProfileData& profile) {
  if (profile.functions.empty()) return;
  const std::vector<SampledCode> code = sampled_code_of(profile);
  const std::uint64_t all_samples = count_samples(profile);
  const auto note = [&](const char* rule, const char* title,
                        std::uint64_t lp::FunctionData::*place) {
    const Mix mix = mix_at(profile, code, place);
    if (mix.samples() >= Mix::least_samples && 50 * mix.samples() >= all_samples)
      lp::add_note(notes, rule, "{}, {percent} of the samples: {}.",
                   {title, lp::share_of(mix.samples(), all_samples), mix.text()});
  };
  note("functions_between_steps", "Between steps", &lp::FunctionData::between_steps);
  note("functions_outside", "In no layer, as in loading, warm-up or a child process",
       &lp::FunctionData::outside_scopes);
  note("functions_elsewhere", "On other threads, in no layer", &lp::FunctionData::on_other_threads);
  note_sample_count(notes, profile);
}

std::string functions_table(const lp::ProfileData& profile,
                            const layerprof::TableOptions& options) {
  const bool is_csv = options.format == layerprof::Format::csv;
  const bool has_filter = options.top != 0 || options.min_percent > 0 || !options.match.empty();
  const std::size_t most_rows = options.top != 0       ? options.top
                                : has_filter || is_csv ? SIZE_MAX
                                                       : 20;
  const double least_percent = has_filter || is_csv ? options.min_percent : 0.5;
  const std::uint64_t all_samples = count_samples(profile);

  std::vector<FunctionRow> shown;
  std::uint64_t hidden_rows = 0;
  std::uint64_t hidden_samples = 0;
  for (FunctionRow& row : function_rows(profile, is_csv)) {
    const bool matches = options.match.empty() || lp::mentions(row.name, options.match.c_str()) ||
                         lp::mentions(row.library, options.match.c_str());
    if (matches && shown.size() < most_rows &&
        100 * lp::share_of(row.mix.samples(), all_samples) >= least_percent) {
      shown.push_back(std::move(row));
    } else {
      ++hidden_rows;
      hidden_samples += row.mix.samples();
    }
  }
  if (is_csv) return functions_csv(shown, all_samples, sample_period_ns(profile));

  lp::Notes notes;
  if (hidden_rows != 0)
    lp::add_note(notes, "hidden_functions",
                 "Not listed: {# function}, with {percent} of the samples. --top N lists more.",
                 {hidden_rows, lp::share_of(hidden_samples, all_samples)});
  note_sample_count(notes, profile);
  notes.append(lp::warnings_of(profile, options));
  lp::String text = shown.empty() ? "" : functions_text(shown, profile, options);
  if (options.format != layerprof::Format::markdown && !text.empty()) text += '\n';
  lp::append_notes(text, notes, options);
  return std::move(text);
}

}  // namespace cli
