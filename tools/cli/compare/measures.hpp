// What a comparison needs of one run: its rows, and the sums of rows that are of a kind.
#pragma once

#include <array>
#include <map>
#include <optional>

#include "library.hpp"

namespace cli {

enum CountKind { count_macs, count_bytes, count_params, count_allocated, count_peak, count_kinds };

// The first quartile is what a busy machine moves least. The others see a change in only some
// calls.
enum Statistic { by_quartile, by_median, by_mean, statistic_kinds };

// One row or one sum of one run, for each step that it is in.
struct Measures {
  enum class Kind {
    row,
    family,  // the rows whose paths differ only in their numbers
    op,      // the rows of a step that have one op, or if they have none, one name
  };

  Kind kind = Kind::row;
  std::string label;
  std::string kernel;                        // that an engine says it ran
  std::array<double, statistic_kinds> ns{};  // as if each call took that long
  bool has_only_mean = false;                // as its calls differ in size, or have no histogram
  double calls = 0;
  double share = 0;  // of its step's time, or else of all
  std::array<std::optional<double>, count_kinds> counts;
  std::uint64_t steps = 0;
  bool is_in_window = false;  // outside any step of another tool's trace, which cuts calls anywhere
  std::size_t position = 0;   // in its table
  std::size_t rows = 1;
  bool is_leaf = true;
  bool is_outermost = false;    // a step, or a root
  bool is_engine_step = false;  // which is always listed
  bool is_on_device = false;
  bool has_experts = false;  // that share a row, so that its parameters go by the routing
  std::string family;        // of a row: the key of its family
  std::string parent;        // of a row: the key of the row around it
};

struct Run {
  std::string file;
  std::string build;                       // its program, and how that was compiled
  std::map<std::string, Measures> layers;  // by a key that tells any two paths apart
  double preempted_share = 0;              // of the time in which that was measured
  bool repeats_exactly = false;            // so that a second run would add nothing
};

Run run_of(const Profile& profile, const std::string& file = {});

}  // namespace cli
