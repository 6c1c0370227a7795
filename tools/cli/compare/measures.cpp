#include "compare/measures.hpp"

#include <layerprof/output/report/report.hpp>

#include <algorithm>
#include <cmath>

namespace cli {
namespace {

// Between the edges of its bucket, which are 4 % apart.
double quantile_ticks(const lp::TimeFigures& timings, double fraction) {
  const lp::Times& times = timings.times;
  const double wanted = static_cast<double>(times.calls) * fraction;
  double seen = 0;
  for (const lp::BucketRecord& bucket : timings.histogram) {
    const auto calls = static_cast<double>(bucket.calls);
    seen += calls;
    if (seen < wanted || calls == 0) continue;
    const double low = std::max(lp::Buckets::lower_edge_ticks(bucket.bucket),
                                static_cast<double>(times.min_ticks));
    const double high = std::min(lp::Buckets::lower_edge_ticks(bucket.bucket + 1),
                                 static_cast<double>(times.max_ticks));
    return high - (high - low) * (seen - wanted) / calls;
  }
  return static_cast<double>(times.total_ticks) / static_cast<double>(times.calls);
}

// A row's time over all its calls.
struct RowTime {
  std::array<double, statistic_kinds> ns{};
  bool has_only_mean = false;
  bool is_on_device = false;
};

template <class Timed>
void add_times(Timed& sum, const Timed& more) {
  for (std::size_t statistic = 0; statistic < statistic_kinds; ++statistic)
    sum.ns[statistic] += more.ns[statistic];
  sum.has_only_mean |= more.has_only_mean;
}

RowTime time_of(const lp::TimeFigures& timings, bool are_alike, const lp::ClockData& clock) {
  const lp::Times& times = timings.times;
  if (times.calls == 0) return {};
  const double total_ns = static_cast<double>(times.total_ticks) * clock.ns_per_tick();
  if (!are_alike || timings.histogram.empty() || times.max_ticks == lp::unknown_ticks)
    return {{total_ns, total_ns, total_ns}, true};
  const double scale = static_cast<double>(times.calls) * clock.ns_per_tick();
  return {{quantile_ticks(timings, 0.25) * scale, quantile_ticks(timings, 0.5) * scale, total_ns}};
}

// By its device where it has work there, but a step by whichever of the two takes longer.
std::vector<RowTime> times_of_rows(const lp::Diagnosis& whole) {
  std::vector<RowTime> times(whole.tree.size());
  std::vector<RowTime> of_kernels(whole.tree.size());
  for (std::uint32_t id = whole.tree.size(); id-- > 1;) {
    const lp::Group& group = whole.tree[id];
    const lp::TableRow& row = whole.rows[id];
    const bool is_timed_on_device = group.own.device.times.calls != 0;
    // Copies of several sizes have no shapes to tell them apart.
    const bool are_alike = !row.sizes_vary && (group.kind != layerprof::Row::Kind::kernel ||
                                               group.own.path->variants.size() == 1);
    times[id] =
        time_of(is_timed_on_device ? group.own.device : group.own, are_alike, whole.profile.clock);
    times[id].is_on_device = is_timed_on_device;
    of_kernels[id].is_on_device = true;
    if (group.kind == layerprof::Row::Kind::kernel) of_kernels[id] = times[id];
    const bool is_host_step =
        group.kind == layerprof::Row::Kind::step && row.total_ns > row.device.kernel_ns;
    if (row.device.kernel_ns != 0 && !is_timed_on_device && !is_host_step)
      times[id] = of_kernels[id];
    add_times(of_kernels[group.parent], of_kernels[id]);
  }
  return times;
}

// "block[3]" becomes "block[*]", and "blk.3.attn" becomes "blk.*.attn".
std::string without_numbers(const std::string& name) {
  std::string result;
  bool is_in_number = false;
  for (const char character : name) {
    const bool is_digit = character >= '0' && character <= '9';
    if (!is_digit || !is_in_number) result += is_digit ? '*' : character;
    is_in_number = is_digit;
  }
  return result;
}

// A hash, an address or an id, such as torch.compile puts in a graph's name.
bool is_hash(const std::string& word) {
  const auto has_only = [&word](const char* characters) {
    return word.find_first_not_of(characters) == std::string::npos;
  };
  if (has_only("0123456789")) return word.size() >= 10;
  const bool has_digit = word.find_first_of("0123456789") != std::string::npos;
  if (has_only("0123456789abcdefABCDEF") || word.rfind("0x", 0) == 0)
    return word.size() >= 8 && has_digit;
  return word.size() >= 26 && has_only("0123456789abcdefghijklmnopqrstuvwxyz");
}

// A hash changes with any edit, so each becomes "#".
std::string without_hashes(const std::string& name) {
  std::string result;
  for (auto at = name.begin(); at != name.end();) {
    const auto end = std::find_if_not(at + 1, name.end(), [at](char next) {
      return lp::is_alphanumeric(*at) && lp::is_alphanumeric(next);
    });
    const std::string word(std::exchange(at, end), end);
    result += is_hash(word) ? "#" : word;
  }
  return result;
}

// A microcontroller counts cycles. Elsewhere only a simulator repeats a call to a thousandth.
bool repeats_exactly(const lp::ProfileData& profile) {
  if (lp::fact_of(profile, "system") == "bare metal") return true;
  std::uint64_t most_calls = 0;
  for (const lp::TrackData& track : profile.tracks) {
    for (const lp::PathData& path : track.paths) {
      for (const lp::VariantData& variant : path.variants) {
        const lp::Times& times = variant.times;
        if (times.max_ticks - times.min_ticks > times.min_ticks / 1000) return false;
        most_calls = std::max(most_calls, times.calls);
      }
    }
  }
  return most_calls >= 10 && !profile.clock.is_coarse();
}

// A path, as a key and as it is shown.
struct Place {
  Place inner(const std::string& name, const std::string& shown) const {
    const bool is_ambiguous = shown.find('/') != std::string::npos;
    return {key + std::to_string(name.size()) + ':' + name,
            label + (label.empty() ? "" : "/") + (is_ambiguous ? '"' + shown + '"' : shown)};
  }

  std::string key;
  std::string label;
};

class RunBuilder {
 public:
  explicit RunBuilder(const Profile& profile)
      : whole_(data_of(profile)), times_(times_of_rows(whole_)), nodes_(whole_.tree.size()) {
    for (std::uint32_t id = whole_.tree.size(); id-- > 1;) {
      const lp::Group& group = whole_.tree[id];
      nodes_[group.parent].holds_steps |= nodes_[id].holds_steps || group.steps != 0;
      nodes_[id].has_experts |= group.own.path != nullptr && !group.own.path->weights.empty();
      nodes_[group.parent].has_experts |= nodes_[id].has_experts;
    }
    for (std::uint32_t id = 0; id < whole_.tree.size(); ++id) name_children(id);
    for (const std::uint32_t id : lp::depth_first(whole_.tree)) add(id);
    run_.preempted_share = lp::preempted_share(
        whole_.tree[lp::most_preempted_row(whole_.tree, whole_.profile.clock)].own);
    run_.repeats_exactly = repeats_exactly(whole_.profile);
  }

  Run take() { return std::move(run_); }

 private:
  struct Node {
    std::string name;
    Place row;
    Place family;
    std::uint32_t step = lp::top_group;  // the outermost that it is in, or its root
    std::uint64_t repeats = 1;           // of that
    bool holds_steps = false;
    bool has_experts = false;
    bool is_in_op = false;
  };

  // Siblings that differ only in a hash are matched by the order in which they first ran.
  void name_children(std::uint32_t parent) {
    std::map<std::string, int> seen;
    for (const std::uint32_t id : lp::children_in_order(whole_.tree, parent)) {
      const std::string& whole_name = whole_.rows[id].name;
      std::string& name = nodes_[id].name = without_hashes(whole_name);
      const int count = ++seen[name];
      if (name != whole_name && count > 1) name += " (" + std::to_string(count) + ')';
    }
  }

  void add(std::uint32_t id) {
    const lp::Group& group = whole_.tree[id];
    const lp::TableRow& row = whole_.rows[id];
    const bool is_kernel = group.kind == layerprof::Row::Kind::kernel;
    const Node& parent = nodes_[group.parent];
    Node& node = nodes_[id];
    const std::string shown = is_kernel ? lp::short_kernel_name(node.name) : node.name;
    const bool is_top =
        group.parent == lp::top_group || (group.steps != 0 && whole_.tree[group.parent].steps == 0);
    const bool keeps_numbers = is_kernel || is_top;
    const std::string pattern = keeps_numbers ? node.name : without_numbers(node.name);
    node.row = parent.row.inner((is_kernel ? 'k' : 's') + node.name, shown);
    node.family =
        parent.family.inner((is_kernel ? 'k' : 's') + pattern, is_kernel ? shown : pattern);
    node.step = is_top ? id : parent.step;
    node.repeats = is_top ? std::max<std::uint64_t>(row.calls, 1) : parent.repeats;
    node.is_in_op = parent.is_in_op || !row.op.empty();

    // What was in flight as a trace began is no layer.
    if (whole_.tree[node.step].name == lp::unknown_launch_row_name) return;
    // Around steps, a row's figures follow how many of them were run.
    const bool has_times =
        group.own.times.calls != 0 || row.device_calls != 0 || row.device.kernel_ns != 0;
    if (!has_times || group.is_aside || (group.steps == 0 && node.holds_steps)) return;
    Measures& measures = run_.layers["row " + node.row.key] = measures_of(id);
    measures.family = "family " + node.family.key;
    measures.parent = "row " + parent.row.key;
    add_to_sum(measures.family, Measures::Kind::family, node.family.label, measures);
    if (is_top || parent.is_in_op || (row.op.empty() && !measures.is_leaf)) return;
    const Place& step = nodes_[node.step].row;
    const std::string op = !row.op.empty() ? row.op : is_kernel ? shown : pattern;
    add_to_sum("op " + step.inner(op, op).key, Measures::Kind::op,
               "every " + op + " in " + step.label, measures);
  }

  void add_to_sum(const std::string& key, Measures::Kind kind, const std::string& label,
                  const Measures& more) {
    const auto [found, is_new] = run_.layers.try_emplace(key, more);
    Measures& sum = found->second;
    sum.kind = kind;
    sum.label = label;
    if (is_new) return;
    if (sum.kernel != more.kernel && !sum.kernel.empty() && sum.kernel.back() != '+')
      sum.kernel += " +";
    add_times(sum, more);
    sum.calls += more.calls;
    sum.share += more.share;
    ++sum.rows;
    sum.is_on_device |= more.is_on_device;
    sum.has_experts |= more.has_experts;
    for (std::size_t count = 0; count < count_kinds; ++count) {
      if (!more.counts[count]) continue;
      const double before = sum.counts[count].value_or(0);
      const double added = more.counts[count].value_or(0);
      sum.counts[count] = count == count_peak ? std::max(before, added) : before + added;
    }
  }

  Measures measures_of(std::uint32_t id) const {
    const lp::TableRow& row = whole_.rows[id];
    const Node& node = nodes_[id];
    const auto each = [&node](auto all) {
      return static_cast<double>(all) / static_cast<double>(node.repeats);
    };
    Measures measures;
    measures.label = node.row.label;
    std::transform(times_[id].ns.begin(), times_[id].ns.end(), measures.ns.begin(), each);
    measures.has_only_mean = times_[id].has_only_mean;
    measures.is_on_device = times_[id].is_on_device;
    measures.calls = each(std::max(row.calls, row.device_calls));
    measures.steps = node.repeats;
    measures.is_in_window = !whole_.profile.producer.empty() && whole_.tree[id].steps == 0;
    measures.position = run_.layers.size();
    measures.is_leaf = whole_.tree[id].children.empty();
    measures.is_outermost = node.step == id;
    measures.is_engine_step = lp::is_of_engine(whole_.profile) && node.step == id;
    measures.has_experts = node.has_experts;

    const layerprof::Row& step = whole_.rows[node.step];
    const std::uint64_t of_ns = whole_.tree[id].steps == 0 ? whole_.whole_ns
                                : row.has_device_time
                                    ? step.device_total_ns
                                    : std::max(step.total_ns, step.device_total_ns);
    measures.share =
        of_ns == 0 ? 1 : static_cast<double>(lp::working_ns(row)) / static_cast<double>(of_ns);

    // An engine's rows that vary go by the context and the batches, and not by the build.
    const bool is_exact = !lp::is_of_engine(whole_.profile) || !row.sizes_vary;
    if (lp::is_of_engine(whole_.profile)) measures.kernel = row.kernel;
    if (is_exact && row.cost.macs.has_value())
      measures.counts[count_macs] = each(row.cost.macs.value());
    // A copy's bytes are in its record.
    if (is_exact && row.cost.bytes.has_value() &&
        !whole_.tree[node.step].inclusive.device.lacks_rate)
      measures.counts[count_bytes] = each(row.cost.bytes.value());
    if (row.cost.params.has_value())
      measures.counts[count_params] = static_cast<double>(row.cost.params.value());
    // Events alone say nothing of memory, unless the tool recorded it.
    if (whole_.profile.pools.empty() &&
        (whole_.profile.environment.empty() || !whole_.profile.producer.empty()))
      return measures;
    std::uint64_t allocated_bytes = 0;
    std::uint64_t peak_bytes = 0;
    for (const layerprof::Row::Memory& memory : row.memory) {
      allocated_bytes += memory.allocated_bytes;
      peak_bytes += memory.peak_bytes;
    }
    measures.counts[count_allocated] = each(allocated_bytes);
    measures.counts[count_peak] = static_cast<double>(peak_bytes);
    return measures;
  }

  const lp::Diagnosis whole_;
  const std::vector<RowTime> times_;
  std::vector<Node> nodes_;
  Run run_;
};

}  // namespace

Run run_of(const Profile& profile, const std::string& file) {
  Run run = RunBuilder(profile).take();
  run.file = file;
  for (const lp::Fact& fact : lp::environment_of(data_of(profile))) {
    if (lp::mentions(fact.key, "Program|Built with|Engine|Traced by"))
      run.build += (run.build.empty() ? "" : "; ") + fact.value;
  }
  return run;
}

}  // namespace cli
