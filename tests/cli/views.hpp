// The same tables, as flags of the command and as options in the process.
#pragma once

#include <layerprof/api/table.hpp>

#include <vector>

namespace test {

struct CommandView {
  std::string flags;
  layerprof::TableOptions options;
};

inline std::vector<CommandView> command_views() {
  using layerprof::Format;
  using layerprof::View;
  std::vector<CommandView> views;
  const auto add = [&views](const char* flags, View view = View::tree,
                            Format format = Format::text) -> auto& {
    CommandView& added = views.emplace_back(CommandView{flags, {view}});
    added.options.format = format;
    return added.options;
  };
  add("");
  add("--format csv", View::tree, Format::csv);
  add("--view flat --format csv --by-shape", View::flat, Format::csv).by_shape = true;
  add("--view op --format markdown --by-thread", View::op, Format::markdown).by_thread = true;
  add("--view prefix --fold on", View::prefix).fold = layerprof::Fold::on;
  add("--view events --format csv", View::events, Format::csv);
  add("--step 5 --format csv", View::tree, Format::csv).step = "5";
  add("--step slowest").step = "slowest";
  add("--columns=+min,-op").columns = "+min,-op";
  add("--sort headroom").sort = "headroom";
  add("--top 3").top = 3;
  add("--depth 2").depth = 2;
  add("--min-percent 5").min_percent = 5;
  add("--match 'conv|relu'").match = "conv|relu";
  add("--width 70").width = 70;
  add("--ascii").ascii = true;
  add("--roofline").roofline = true;
  add("--advice").advice = true;
  add("--bottleneck").bottleneck = true;
  return views;
}

}  // namespace test
