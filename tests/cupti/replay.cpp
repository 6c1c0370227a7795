// cupti_replay JOURNAL: plays a recording of CUPTI through the stand-in, in a session with
// cuda_timing = kernels, and prints "path<TAB>device total in ns" for each scope that has any.
//
// tests/data/README.md describes a journal. The LAYERPROF_* variables work as in any session.
#include "support/manual_clock.hpp"

#include <layerprof/layerprof.hpp>
#include <nlohmann/json.hpp>

#include <condition_variable>
#include <fstream>
#include <functional>
#include <iostream>
#include <mutex>
#include <thread>

#include "cupti/stand_in.hpp"

namespace {

using Json = nlohmann::json;

// One of the journal's threads. They take turns.
class Actor {
 public:
  Actor() = default;
  ~Actor() {
    run(nullptr);
    thread_.join();
  }
  Actor(const Actor&) = delete;
  Actor& operator=(const Actor&) = delete;

  // Waits for it. An empty one ends the thread.
  void run(std::function<void()> work) {
    std::unique_lock lock(mutex_);
    work_ = std::move(work);
    has_work_ = true;
    changed_.notify_all();
    changed_.wait(lock, [this] { return !has_work_; });
  }

  std::vector<std::uint32_t> open_spans;

 private:
  void serve() {
    std::unique_lock lock(mutex_);
    do {
      changed_.wait(lock, [this] { return has_work_; });
      ManualClock::ticks = stand_in::state().now_ns;
      if (work_) work_();
      has_work_ = false;
      changed_.notify_all();
    } while (work_);
  }

  std::mutex mutex_;
  std::condition_variable changed_;
  std::function<void()> work_;
  bool has_work_ = false;
  std::thread thread_{[this] { serve(); }};
};

template <class Number = std::uint32_t>
Number number_at(const Json& entry, const char* key) {
  return entry.value(key, Number{0});
}

// It points into the entry.
stand_in::Record record_in(const Json& entry) {
  stand_in::Record record;
  record.correlation = number_at(entry, "correlationId");
  record.start_ns = number_at<std::uint64_t>(entry, "start");
  record.end_ns = number_at<std::uint64_t>(entry, "end");
  record.graph_node = number_at<std::uint64_t>(entry, "graphNodeId");
  record.stream = number_at(entry, "streamId");
  record.device = number_at(entry, "deviceId");
  record.bytes = number_at<std::uint64_t>(entry, "bytes");
  record.copy_kinds = {number_at<std::uint8_t>(entry, "copyKind"),
                       number_at<std::uint8_t>(entry, "srcKind"),
                       number_at<std::uint8_t>(entry, "dstKind")};
  if (entry["what"] != "kernel")
    record.kind = entry["what"] == "memcpy" ? stand_in::copy : stand_in::set;
  if (entry.contains("name")) record.name = entry["name"].get_ref<const std::string&>().c_str();
  for (std::size_t axis = 0; axis < 3 && entry.contains("grid"); ++axis) {
    record.grid_and_block[axis] = entry.at("grid").at(axis);
    record.grid_and_block[3 + axis] = entry.at("block").at(axis);
  }
  return record;
}

// The entry is read on the calling thread, which can so throw.
void play(const Json& entry, Actor& actor) {
  std::uint64_t& now_ns = stand_in::state().now_ns;
  now_ns = std::max(now_ns, number_at<std::uint64_t>(entry, "ns"));
  const std::string what = entry.at("what");
  const std::uint32_t id = number_at(entry, "cbid");
  if (what == "begin") {
    const std::string name = entry.at("name");
    actor.run([&] { actor.open_spans.push_back(PROFILE_BEGIN_SPAN(name)); });
  } else if (what == "end" && !actor.open_spans.empty()) {
    actor.run([&] { PROFILE_END_SPAN(actor.open_spans.back()); });
    actor.open_spans.pop_back();
  } else if (what == "enter" || what == "exit") {
    const stand_in::Site site = what == "enter" ? stand_in::enter : stand_in::exit;
    const std::uint32_t correlation = number_at(entry, "correlationId");
    actor.run([&] { stand_in::call_back(id, site, correlation); });
  } else if (what == "resource") {
    const auto node = number_at<std::uint64_t>(entry, "nodeId");
    const auto original = number_at<std::uint64_t>(entry, "originalNodeId");
    actor.run([&] { stand_in::call_back_for_node(id, node, original); });
  } else if (what == "kernel" || what == "memcpy" || what == "memset") {
    const stand_in::Record record = record_in(entry);
    actor.run([&] { stand_in::add_record(record); });
  } else if (what == "buffer_completed") {
    // The one before, as a buffer's records follow this.
    actor.run([] { stand_in::complete_buffers(); });
  }
}

void print_scopes(const layerprof::Profile& profile) {
  layerprof::TableOptions options;
  options.fold = layerprof::Fold::off;
  for (const layerprof::Row& row : layerprof::rows(profile, options)) {
    const bool is_profilers = row.name == "(outside any scope)" ||
                              row.name == "(launch not in the trace)" ||
                              row.name == "(graph capture)";
    if (row.kind == layerprof::Row::Kind::scope && row.has_device_time && !is_profilers)
      std::cout << row.path << '\t' << row.device_total_ns << '\n';
  }
}

void replay(std::istream& file) {
  std::vector<Json> journal;
  for (std::string line; std::getline(file >> std::ws, line);) {
    const Json& entry = journal.emplace_back(Json::parse(line));
    if (entry.at("what") == "version") stand_in::state().version = entry.at("cupti");
  }
  layerprof::SessionOptions options;
  options.cuda_timing = layerprof::CudaTiming::kernels;
  options.report = false;
  PROFILE_SESSION(options);
  std::map<std::uint32_t, Actor> actors;
  for (const Json& entry : journal) play(entry, actors[number_at(entry, "thread")]);
  ManualClock::ticks = stand_in::state().now_ns;
  print_scopes(layerprof::snapshot());
}

}  // namespace

int main(int argc, char** argv) try {
  std::ifstream file(argc == 2 ? argv[1] : "");
  if (!file) throw std::runtime_error("give the path of an uncompressed journal");
  replay(file);
  for (const std::string& violation : stand_in::state().violations)
    throw std::runtime_error(violation);
  return 0;
} catch (const std::exception& error) {
  std::cerr << "cupti_replay: " << error.what() << '\n';
  return 2;
}
