// Folded stacks, as flame graph tools read them.
#pragma once

#include <layerprof/analysis/rows.hpp>

#include <algorithm>
#include <vector>

namespace cli {

// "infer;fc;gemm 1200", with the self time in nanoseconds.
inline std::string folded_stacks(const std::vector<layerprof::Row>& rows) {
  std::string out;
  std::vector<std::string> stack;
  for (const layerprof::Row& row : rows) {
    std::string name = layerprof::detail::printable(row.name);
    std::replace(name.begin(), name.end(), ';', ':');
    stack.resize(row.depth);
    stack.push_back(stack.empty() ? name : stack.back() + ';' + name);
    if (row.self_ns != 0) out += stack.back() + ' ' + std::to_string(row.self_ns) + '\n';
  }
  return out;
}

}  // namespace cli
