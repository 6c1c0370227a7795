// Works out a profile from a trace's events, once a reader has said what each kind of them means.
#pragma once

#include <functional>

#include "traces/reader.hpp"

namespace cli {

enum class Role : std::uint8_t {
  // Calls on a thread. Of two that begin and end together, the one that is listed first is outside.
  step,
  frame,  // of a script. It gives way where it crosses the edge of any other call
  scope,
  op,
  launch,        // a call of a device's API. Its work belongs to the call around it
  graph_launch,  // which keeps its work

  async,
  sample,      // of a counter
  allocation,  // an instant, whose value is the bytes gained and whose link the pool's total
  work,        // a kernel, copy or set
  redundant,   // it repeats what other events say, or is the tracer's own
  unknown,     // it is counted, and named in a warning
};

constexpr bool is_call(Role role) { return role <= Role::graph_launch; }

struct Meaning {
  // A row that device work names for itself, to stand between it and its launch.
  struct Owner {
    std::string name;
    std::string op;
  };

  Role role = Role::unknown;
  std::string name{};  // of its row, or of an allocation's pool
  std::int64_t index = lp::no_index;
  lp::VariantData details{};
  bool takes_workers = false;  // whether a worker's calls during this one are made for it
  std::uint64_t link = 0;      // if not 0, in place of each event's own
  bool launches_kernels = false;

  // Of device work.
  std::uint32_t device = 0;
  std::string stream{};
  Owner owner{};
};

// For device work, with its name demangled.
Meaning work_named(const std::string& name, std::uint64_t device, std::string stream);

// For a call of CUDA's or HIP's API.
Meaning launch_named(const std::string& name);

// For launches of kernels or graphs that have no work in the trace.
void count_missing_work(lp::ProfileData& profile, std::uint64_t launches);

// layerprof spells an index into a name, as in "block[3]".
void split_off_index(Meaning& meaning);

// There is a meaning for each kind of event. It takes the trace's events.
Loaded assemble(Trace& trace, std::vector<Meaning> meanings, const ReadOptions& options);

// Calls meaning_of() once for each kind, in order.
Loaded assemble(Trace& trace, const std::function<Meaning(const EventKind&)>& meaning_of,
                const ReadOptions& options);

}  // namespace cli
