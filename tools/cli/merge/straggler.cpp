#include "merge/straggler.hpp"

#include <layerprof/analysis/advice/advice.hpp>

#include <algorithm>
#include <map>
#include <numeric>
#include <tuple>

#include "columns.hpp"

namespace cli {
namespace {

// On the host or on the devices. For each outermost step; or in all, if there is none.
struct Pace {
  std::string process;
  std::uint64_t steps = 0;
  std::uint64_t total_ns = 0;
  std::uint64_t waiting_ns = 0;
  std::map<std::string, std::uint64_t> self_ns;  // by path, without the waits

  std::uint64_t working_ns() const { return total_ns - waiting_ns; }
};

Pace pace_of(const lp::Diagnosis& run, const std::string& waits, bool is_on_device) {
  Pace pace;
  pace.steps = run.tree[lp::top_group].steps;
  std::vector<bool> is_wait(run.tree.size());
  for (std::uint32_t id = 1; id < run.tree.size(); ++id) {
    const lp::Group& group = run.tree[id];
    const layerprof::Row& row = run.rows[id];
    // A kernel's own name says whether it waits. A collective also launches copies and arithmetic.
    const bool is_kernel = group.kind == layerprof::Row::Kind::kernel;
    is_wait[id] = is_kernel ? lp::mentions(lp::short_kernel_name(row.name), waits.c_str())
                            : is_wait[group.parent] || lp::mentions(row.name, waits.c_str());
    if ((pace.steps != 0 && group.steps == 0) || group.is_apart) continue;
    const std::uint64_t ns = is_on_device ? row.device_self_ns : row.self_ns;
    const std::string& path =
        run.rows[is_kernel && group.parent != lp::top_group ? group.parent : id].path;
    pace.total_ns += ns;
    (is_wait[id] ? pace.waiting_ns : pace.self_ns[path]) += ns;
  }
  const auto steps = lp::larger<std::uint64_t>(pace.steps, 1);
  pace.total_ns /= steps;
  pace.waiting_ns /= steps;
  for (auto& [path, ns] : pace.self_ns) ns /= steps;
  return pace;
}

// The process that comes last in some order, and the median of the others.
struct Outlier {
  template <class ComesBefore>
  Outlier(const std::vector<Pace>& paces, ComesBefore comes_before) {
    std::vector<std::size_t> order(paces.size());
    std::iota(order.begin(), order.end(), 0);
    std::stable_sort(order.begin(), order.end(), [&](std::size_t a, std::size_t b) {
      return comes_before(paces[a], paces[b]);
    });
    last = order.back();
    typical = order[(order.size() - 2) / 2];
  }

  std::size_t last = 0;
  std::size_t typical = 0;
};

// Empty if none does.
std::string on_longest_work(const std::vector<Pace>& paces) {
  const Outlier outlier(
      paces, [](const Pace& a, const Pace& b) { return a.working_ns() < b.working_ns(); });
  const Pace& slowest = paces[outlier.last];
  const Pace& typical = paces[outlier.typical];
  const std::uint64_t excess_ns = slowest.working_ns() - typical.working_ns();
  if (excess_ns == 0 || excess_ns < typical.working_ns() / 20) return {};

  std::string worst_path;
  std::uint64_t worst_ns = 0;
  for (const auto& [path, ns] : slowest.self_ns) {
    const auto usual = typical.self_ns.find(path);
    const std::uint64_t more_ns =
        ns - lp::smaller(ns, usual == typical.self_ns.end() ? 0 : usual->second);
    if (more_ns > worst_ns) std::tie(worst_path, worst_ns) = std::tie(path, more_ns);
  }
  return "The straggler is " + paces[outlier.last].process + ": it works " +
         lp::duration_text(excess_ns) + " longer than the others" +
         (slowest.steps == 0 ? "" : " in each step") + ", " +
         lp::duration_text(std::min(worst_ns, excess_ns)) + " of that in " +
         lp::short_path(worst_path) + '.';
}

// Where the devices have equal work, the others wait for the one whose host launches it late.
std::string on_shortest_wait(const std::vector<Pace>& paces) {
  const Outlier outlier(paces,
                        [](const Pace& a, const Pace& b) { return a.waiting_ns > b.waiting_ns; });
  const Pace& typical = paces[outlier.typical];
  const std::uint64_t less_ns = typical.waiting_ns - paces[outlier.last].waiting_ns;
  if (less_ns == 0 || less_ns < typical.total_ns / 20) return {};
  return "The straggler is " + paces[outlier.last].process + ": its GPU waits " +
         lp::duration_text(less_ns) + " less than the others'" +
         (typical.steps == 0 ? "" : " in each step") + " with no more work, so its host is late.";
}

// For processes of one model.
std::string on_straggler(const std::vector<Pace>& paces, bool by_device) {
  std::string sentence = on_longest_work(paces);
  if (sentence.empty() && by_device) sentence = on_shortest_wait(paces);
  return sentence;
}

}  // namespace

std::string straggler_report(const std::vector<Process>& processes, const std::string& waits,
                             bool is_markdown) {
  std::vector<Pace> on_host;
  std::vector<Pace> on_device;
  bool by_device = false;
  for (const Process& process : processes) {
    const lp::Diagnosis run(data_of(process.profile));
    on_host.push_back(pace_of(run, waits, false));
    on_device.push_back(pace_of(run, waits, true));
    by_device |= run.by_device || on_device.back().waiting_ns != 0;
  }
  std::vector<Pace>& paces = by_device ? on_device : on_host;
  std::map<std::size_t, std::vector<Pace>> by_model;

  std::vector<Cells> rows{
      {"Process", "Steps", by_device ? "GPU time" : "Time", "Working", "Waiting"}};
  for (std::size_t i = 0; i < paces.size(); ++i) {
    Pace& pace = paces[i];
    pace.process = lp::printable(processes[i].name);
    by_model[processes[i].model].push_back(pace);
    rows.push_back({pace.process, pace.steps == 0 ? "" : std::to_string(pace.steps),
                    lp::duration_text(pace.total_ns), lp::duration_text(pace.working_ns()),
                    pace.waiting_ns == 0 ? "" : lp::duration_text(pace.waiting_ns)});
  }
  std::string sentence;
  for (const auto& [model, alike] : by_model) {
    const std::string found = alike.size() > 1 ? on_straggler(alike, by_device) : "";
    sentence += (sentence.empty() || found.empty() ? "" : " ") + found;
  }
  if (sentence.empty() && by_model.size() < paces.size())
    sentence = "No process works 5 % longer than the others.";
  if (by_model.size() > 1)
    sentence += lp::sentence("{}They ran {count} different models, which are not compared.",
                             {sentence.empty() ? "" : " ", by_model.size()});
  return columns_text(rows, "lrrrr", is_markdown) + '\n' +
         (is_markdown ? lp::markdown_text(sentence) : sentence) + '\n';
}

}  // namespace cli
