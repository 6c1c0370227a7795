// What the files of this folder share. It uses nothing but the public surface.
#pragma once

#include "support/manual_clock.hpp"

#include <doctest/doctest.h>
#include <layerprof/layerprof.hpp>

#include <ostream>
#include <string>

namespace api {

namespace lp = layerprof;
namespace op = layerprof::op;
using lp::Shape;

// A tick is a nanosecond.
inline void work(std::uint64_t ns) { ManualClock::ticks += ns; }

// Of the row with that name, over all paths. It has no calls if there is none.
inline lp::Row row(const std::string& name, const lp::Profile& profile = lp::snapshot()) {
  for (const lp::Row& found : lp::rows(profile, lp::View::flat)) {
    if (found.name == name) return found;
  }
  return {};
}

inline bool has(const std::string& text, const std::string& part) {
  return text.find(part) != std::string::npos;
}

struct Reset {
  Reset() { lp::reset(); }
};

}  // namespace api

#define API_TEST(name) TEST_CASE_FIXTURE(api::Reset, name)
