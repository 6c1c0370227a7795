#include "merge/merge.hpp"

#include <layerprof/analysis/rows/table_row.hpp>
#include <layerprof/output/report/notes.hpp>

#include <algorithm>
#include <map>

#include "functions/mix.hpp"

namespace cli {
namespace {

// Of its first event. 0 if it has no wall time, and it then begins with the first that has.
std::uint64_t start_unix_ns(const lp::ProfileData& profile) {
  const lp::ClockData& clock = profile.clock;
  const std::uint64_t span_ns = clock.to_ns(clock.taken_ticks - lp::earliest_ticks(profile));
  return clock.taken_unix_ns - lp::smaller(clock.taken_unix_ns, span_ns);
}

// Moves one process's figures into the merged profile's clock and numbering.
class Joiner {
 public:
  Joiner(lp::ProfileData& whole, const Process& process, std::uint64_t first_unix_ns)
      : whole_(whole),
        part_(data_of(process.profile)),
        name_(process.name),
        first_function_(lp::count_of(whole.functions)),
        first_ticks_(lp::earliest_ticks(part_)),
        start_ns_(start_unix_ns(part_) == 0 ? first_unix_ns : start_unix_ns(part_)) {
    for (const lp::TrackData& track : whole.tracks)
      first_track_ = lp::larger(first_track_, track.id);
    for (const lp::TraitData& trait : whole.traits)
      first_setting_ = lp::larger(first_setting_, trait.setting);
  }

  void join() {
    for (const lp::PoolData& pool : part_.pools) add_pool(pool);
    for (const lp::TraitData& trait : part_.traits)
      whole_.traits.push_back(trait).setting = setting_for(trait.setting);
    whole_.functions.append(part_.functions);
    if (lp::fact_of(whole_, sample_period_key).empty())
      lp::add_fact(whole_.environment, sample_period_key, lp::fact_of(part_, sample_period_key));
    // No one machine ran them all, so none's peaks may be measured for them.
    if (lp::fact_of(whole_, "boot") != lp::fact_of(part_, "boot"))
      whole_.environment.remove_if([](const lp::Fact& fact) { return fact.key == "boot"; });
    if (whole_.engine.name.empty()) whole_.engine = part_.engine;
    for (const lp::DeviceData& device : part_.devices) add_device(device);
    for (const lp::TrackData& track : part_.tracks) add_track(track);
    for (std::size_t kind = 0; kind < lp::incident_kinds; ++kind)
      whole_.incidents[kind] += part_.incidents[kind];
    whole_.dropped_events += part_.dropped_events;
    whole_.lacks_kernels |= part_.lacks_kernels;
    if (!part_.device_problem.empty()) whole_.device_problem = part_.device_problem;
    if (!part_.producer.empty()) whole_.producer = part_.producer;
    if (part_.ending.cause.empty()) {
      whole_.ending.is_interim |= part_.ending.is_interim;
    } else {
      whole_.remarks.push_back(name_ + ": " + lp::ending_text(part_.ending));
    }
    whole_.resets += part_.resets;
    whole_.counts_padding |= part_.counts_padding;
    for (const std::string& remark : part_.remarks) whole_.remarks.push_back(name_ + ": " + remark);

    lp::ClockData& clock = whole_.clock;
    clock.has_spread &= part_.clock.has_spread;
    clock.resolution_ticks = lp::larger(clock.resolution_ticks, ns(part_.clock.resolution_ticks));
    clock.scope_cost_milliticks =
        lp::larger(clock.scope_cost_milliticks, ns(part_.clock.scope_cost_milliticks));
    clock.first_use_ticks += ns(part_.clock.first_use_ticks);
    clock.taken_ticks = clock.taken_unix_ns =
        lp::larger(clock.taken_ticks, moment(part_.clock.taken_ticks));
  }

 private:
  std::uint64_t ns(std::uint64_t ticks) const { return part_.clock.to_ns(ticks); }

  // The merged clock is the wall clock.
  std::uint64_t moment(std::uint64_t ticks) const {
    return ticks >= first_ticks_ ? start_ns_ + ns(ticks - first_ticks_)
                                 : start_ns_ - lp::smaller(start_ns_, ns(first_ticks_ - ticks));
  }

  // Converts each field that is in the part's ticks.
  struct FieldConverter {
    template <class Value>
    void operator()(lp::Field field, Value& value) const {
      if constexpr (lp::is_record<Value>) {
        lp::for_each_field(*this, value);
      } else if constexpr (std::is_floating_point_v<Value>) {
        const double ns_per_tick = joiner.part_.clock.ns_per_tick();
        if (field.role == lp::Role::squared_ticks) value *= ns_per_tick * ns_per_tick;
        if (field.role == lp::Role::tick_sum) value *= ns_per_tick;
      } else if constexpr (std::is_same_v<Value, std::uint64_t>) {
        if (value == UINT64_MAX) return;  // unknown, or not open
        if (field.role == lp::Role::moment) value = joiner.moment(value);
        if (field.role == lp::Role::ticks || field.role == lp::Role::tick_sum)
          value = joiner.ns(value);
      }
    }

    const Joiner& joiner;
  };

  template <class Record>
  void convert_ticks(Record& record) const {
    lp::for_each_field(FieldConverter{*this}, record);
  }

  // A pool's peak is that of the process that held the most.
  void add_pool(const lp::PoolData& pool) {
    auto* same = std::find_if(whole_.pools.begin(), whole_.pools.end(),
                              [&](const lp::PoolData& known) { return known.name == pool.name; });
    if (same == whole_.pools.end()) same = &whole_.pools.push_back(pool);
    lp::for_each_field(lp::FieldAdder{}, *same, pool);
    pool_numbers_.push_back(static_cast<std::uint32_t>(same - whole_.pools.begin()));
  }

  void add_device(lp::DeviceData device) {
    const std::string old_prefix = "gpu" + std::to_string(device.index) + '_';
    // Ranks that each see only their own GPU all call it 0.
    std::uint32_t& index = device_numbers_[device.index] = device.index;
    const auto has_index = [&index](const lp::DeviceData& other) { return other.index == index; };
    while (std::any_of(whole_.devices.begin(), whole_.devices.end(), has_index)) ++index;
    device.index = index;
    const std::string prefix = "gpu" + std::to_string(device.index) + '_';
    for (const auto& [key, value] : part_.environment) {
      if (key.rfind(old_prefix, 0) == 0)
        whole_.environment.push_back({prefix + key.substr(old_prefix.size()), value});
    }
    convert_ticks(device);
    whole_.devices.push_back(device);
  }

  void add_track(lp::TrackData track) {
    track.name = name_ + ": " + lp::name_of(track);
    track.name_index = lp::no_index;
    track.id += first_track_;
    if (track.ended_ticks != 0) track.ended_ticks = moment(track.ended_ticks);
    if (track.kind != lp::TrackKind::thread) {
      if (track.launcher != 0) track.launcher += first_track_;
      track.device = device_numbers_.try_emplace(track.device, track.device).first->second;
    }
    for (lp::PathData& path : track.paths) move_path(path);
    lp::for_each_event(track, [&](lp::Event& event) { move_event(event, track); });
    for (lp::MissedStepData& step : track.kept_steps) {
      convert_ticks(step);
      for (lp::Event& event : step.events) move_event(event, track);
      for (lp::StepSums& sums : step.sums) {
        sums.total_ticks = ns(sums.total_ticks);
        sums.self_ticks = ns(sums.self_ticks);
        sums.guest_ticks = ns(sums.guest_ticks);
      }
    }
    whole_.tracks.push_back(std::move(track));
  }

  std::uint32_t setting_for(std::uint32_t own) const { return own == 0 ? 0 : first_setting_ + own; }

  void move_path(lp::PathData& path) const {
    convert_ticks(path);
    path.setting = setting_for(path.setting);
    if (!path.track.empty()) path.track = name_ + ": " + path.track;
    for (lp::PoolRecord& pool : path.pools) pool.pool = pool_numbers_[pool.pool];
    for (lp::SampleRecord& samples : path.samples) samples.function += first_function_;
    for (lp::VariantData& variant : path.variants) convert_ticks(variant);
    lp::List<lp::BucketRecord> histogram;
    for (const lp::BucketRecord& bucket : path.histogram) {
      // Going to the middle of the new bucket would double the error.
      const auto typical_ns = lp::smaller<std::uint64_t>(ns(bucket.ticks()), INT64_MAX - 1);
      const auto moved = static_cast<std::uint32_t>(lp::Buckets::of(typical_ns));
      const bool is_middle = typical_ns == lp::Buckets::middle_ticks(moved);
      lp::add_histogram(histogram, {{moved, bucket.calls, is_middle ? 0 : typical_ns}});
    }
    path.histogram = std::move(histogram);
  }

  void move_event(lp::Event& event, const lp::TrackData& track) const {
    if (lp::is_call(track, event))
      event.payload = moment(event.end_ticks()) - moment(event.begin_ticks);
    event.begin_ticks = moment(event.begin_ticks);
    if (event.origin.track == 0) return;
    event.origin.track += first_track_;
    event.origin.ticks = moment(event.origin.ticks);
  }

  lp::ProfileData& whole_;
  const lp::ProfileData& part_;
  const std::string& name_;
  const std::uint32_t first_function_;
  const std::uint64_t first_ticks_;
  const std::uint64_t start_ns_;
  std::uint32_t first_track_ = 0;
  std::uint32_t first_setting_ = 0;
  std::map<std::uint32_t, std::uint32_t> device_numbers_;
  std::vector<std::uint32_t> pool_numbers_;
};

}  // namespace

Process process_of(Profile profile, const std::string& path) {
  std::string name = path;
  for (const lp::Fact& fact : data_of(profile).environment) {
    if (fact.key == "rank") name = "rank " + fact.value;
  }
  return {name, std::move(profile)};
}

Profile merged(const std::vector<Process>& processes) {
  std::uint64_t first_unix_ns = 0;
  for (const Process& process : processes) {
    const std::uint64_t start_ns = start_unix_ns(data_of(process.profile));
    if (start_ns != 0 && (first_unix_ns == 0 || start_ns < first_unix_ns)) first_unix_ns = start_ns;
  }

  Profile profile;
  lp::ProfileData& whole = data_of(profile);
  const lp::ProfileData& first = data_of(processes.at(0).profile);
  whole.program = first.program;
  whole.peaks = first.peaks;
  const auto has_same_gpus = [&first](const Process& process) {
    return data_of(process.profile).gpu_peaks.origin == first.gpu_peaks.origin;
  };
  // Peaks that a reader took from a GPU's name would be wrong for the others.
  if (first.producer.empty() || std::all_of(processes.begin(), processes.end(), has_same_gpus))
    whole.gpu_peaks = first.gpu_peaks;
  whole.schedule = first.schedule;
  whole.is_in_command = first.is_in_command;
  whole.clock.name = "the wall clock";
  for (const lp::Fact& fact : first.environment) {
    for (const char* key : {"system", "release", "architecture", "cpu", "cpus", "vectors",
                            "cuda_driver", "cuda_runtime"}) {
      if (fact.key == key) whole.environment.push_back(fact);
    }
  }
  for (const Process& process : processes) Joiner(whole, process, first_unix_ns).join();
  lp::stable_sort(whole.tracks,
                  [](const lp::TrackData& a, const lp::TrackData& b) { return a.kind < b.kind; });
  lp::label_settings(whole);
  return profile;
}

}  // namespace cli
