// Gives each interval a line of the timeline on which it nests. A track takes as many as it needs.
#pragma once

#include "layerprof/output/line_numbers.hpp"
#include "layerprof/profile/profile.hpp"

LAYERPROF_NAMESPACE_BEGIN
namespace detail {

template <class Lazy = void>
class NamedTracks {
 public:
  struct Placement {
    std::uint32_t line = none;     // if there is none left
    std::uint32_t new_number = 0;  // from 1 within its track, if this is the line's first use
  };

  // It packs best in order of begin, with the longer of equals first.
  Placement place(const std::string& track, const Event& event) {
    std::uint32_t number = 1;
    for (std::uint32_t i = 0; i < count_of(lines_); ++i) {
      if (lines_[i].track != track) continue;
      if (try_place(lines_[i], event)) return {first_named_line + i};
      ++number;
    }
    if (lines_.size() == max_lines) return {};
    try_place(lines_.push_back({track, 0, {}}), event);
    return {first_named_line + count_of(lines_) - 1, number};
  }

 private:
  static constexpr std::size_t max_lines = 256;

  struct Line {
    std::string track;
    std::uint64_t last_begin_ticks;
    List<std::uint64_t> open_until_ticks;  // innermost last
  };

  static bool try_place(Line& line, const Event& event) {
    if (event.begin_ticks < line.last_begin_ticks) return false;
    List<std::uint64_t>& open = line.open_until_ticks;
    std::size_t depth = open.size();
    while (depth > 0 && open[depth - 1] <= event.begin_ticks) --depth;
    if (depth > 0 && open[depth - 1] < event.end_ticks()) return false;
    open.truncate(depth);
    open.push_back(event.end_ticks());
    line.last_begin_ticks = event.begin_ticks;
    return true;
  }

  List<Line> lines_;
};

}  // namespace detail
LAYERPROF_NAMESPACE_END
