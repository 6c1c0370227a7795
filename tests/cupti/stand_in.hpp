// Stands in for the driver and for CUPTI, as libcuda.so.1 and libcupti.so.13, which layerprof finds
// and loads as it does the real ones. It tests layerprof's logic, and says nothing of CUPTI's.
//
// It keeps the rules in CUPTI's headers, writes records at their offsets, and shares no declaration
// with layerprof. It is for one thread at a time.
#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <map>
#include <set>
#include <string>
#include <vector>

namespace stand_in {

enum Kind : std::uint32_t { copy = 1, set = 2, kernel = 10, peer_copy = 22 };
enum Site : std::uint32_t { enter = 0, exit = 1 };

enum CallId : std::uint32_t {
  launch_kernel = 307,
  end_capture = 497,
  graph_launch = 514,
  destroy_executable = 516,
  begin_capture = 539,
  update_executable = 696,
};
enum NodeEvent : std::uint32_t { node_created = 13, node_destroyed = 14, node_cloned = 20 };

struct Record {
  std::uint32_t correlation = 0;
  std::uint64_t start_ns = 0;
  std::uint64_t end_ns = 0;
  const char* name = "kernel";
  std::uint64_t graph_node = 0;
  std::uint32_t stream = 7;
  std::uint32_t device = 0;
  Kind kind = kernel;
  std::array<std::int32_t, 6> grid_and_block = {8, 1, 1, 32, 1, 1};
  std::uint64_t bytes = 0;
  std::array<std::uint8_t, 3> copy_kinds = {};  // its direction, and each side's memory
};

// The end of a kernel that runs for as long as the process.
constexpr std::uint64_t never = UINT64_MAX;

struct Buffer {
  std::uint8_t* bytes = nullptr;
  std::size_t size_bytes = 0;
  std::size_t records_left = 0;
  std::size_t valid_bytes = 0;
  std::uint64_t last_end_ns = 0;
};

struct State {
  // What a test sets.
  int driver_version = 13'000;
  std::uint32_t version = 130'001;
  std::map<std::string, std::uint32_t, std::less<>> errors;  // by function
  std::map<int, int> attributes;                             // of each GPU
  std::uint64_t now_ns = 0;
  std::size_t dropped_records = 0;
  std::uint64_t finished_ns = never - 1;  // work that ends later is still running
  std::function<void()> before_flush;     // as the program's other threads, and the GPU, go on
  std::uint32_t call_result = 0;          // of the driver

  // What layerprof has done.
  bool has_driver_started = false;
  int process_id = 0;  // that first called
  std::uint64_t calls = 0;
  std::vector<std::string> violations;  // of CUPTI's rules
  void (*callback)(void* user, std::uint32_t domain, std::uint32_t id, const void* data) = nullptr;
  void* user = nullptr;
  std::set<std::pair<std::uint32_t, std::uint32_t>> callbacks;  // by domain and id
  std::set<std::uint32_t> kinds;
  void (*request)(std::uint8_t** buffer, std::size_t* size, std::size_t* records) = nullptr;
  void (*complete)(void*, std::uint32_t, std::uint8_t* buffer, std::size_t size,
                   std::size_t valid) = nullptr;

  bool is_in_buffer_callback = false;
  std::vector<Buffer> buffers;  // that it holds
};

State& state();

// Notes a call of one of the libraries' functions, and gives the error that the test has set.
std::uint32_t called(const char* function);

// What the program's calls of CUDA would make CUPTI do.
void call_back(std::uint32_t id, Site site, std::uint32_t correlation,
               const void* const* parameters = nullptr);
void call_back_for_node(std::uint32_t event, std::uint64_t node, std::uint64_t original = 0);
void add_record(const Record& record);
// Gives back each buffer whose work has all finished. If forced it gives the others too, in which
// unfinished work has no end.
void complete_buffers(bool is_forced = false);
void end_with_fatal_error();

// By the kind that a record begins with.
std::size_t size_of_record(const std::uint8_t* record);

}  // namespace stand_in
