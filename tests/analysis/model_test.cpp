// Seeded random programs, recorded both by layerprof and by a naive model that keeps every call.
#include "support/fixture.hpp"

#include <algorithm>
#include <map>
#include <random>

namespace test {
namespace {

struct Call {
  std::string name;
  std::uint64_t ticks = 0;
  Cost declared;
  std::vector<Call> children;
};

class RandomProgram {
 public:
  explicit RandomProgram(unsigned seed) : random_(seed) {}

  // Runs some scopes, and returns those that should have been recorded.
  std::vector<Call> run_block(int depth) {
    std::vector<Call> calls;
    for (std::uint64_t count = depth > 4 ? 0 : pick(4); count > 0; --count) {
      spend(pick(20));
      if (pick(6) == 0) {
        run_sequence(depth, calls);
      } else if (pick(10) == 0) {
        lp::set_recording(false);
        call("paused", pick(20));
        lp::set_recording(true);
      } else {
        calls.push_back(run_scope(depth));
      }
    }
    return calls;
  }

 private:
  std::uint64_t pick(std::uint64_t count) { return random_() % count; }
  lp::Count maybe_count() { return pick(3) == 0 ? lp::Count() : lp::Count(pick(7)); }
  std::string any_name() { return {static_cast<char>('a' + pick(3))}; }

  Call run_body(std::string name, const Cost& declared, int depth) {
    const std::uint64_t begin = ManualClock::ticks;
    std::vector<Call> children = run_block(depth + 1);
    spend(1 + pick(50));
    return {std::move(name), ManualClock::ticks - begin, declared, std::move(children)};
  }

  Call run_scope(int depth) {
    const std::string name = any_name();
    if (pick(3) == 0) {
      const Cost cost{maybe_count(), maybe_count(), maybe_count()};
      PROFILE_SCOPE(name.c_str(), cost);
      return run_body(name, cost, depth);
    }
    if (pick(3) == 0) {
      const std::uint64_t index = pick(2);
      PROFILE_SCOPE(lp::indexed(name, index));
      return run_body(name + '[' + std::to_string(index) + ']', {}, depth);
    }
    PROFILE_SCOPE(lp::Label(name));
    return run_body(name, {}, depth);
  }

  void run_sequence(int depth, std::vector<Call>& calls) {
    PROFILE_SEQUENCE(layers);
    for (int i = 0; i < 3; ++i) {
      const std::string name = any_name();
      const lp::op::Gemm gemm{1 + pick(6), 2, 2};
      PROFILE_NEXT(layers, name, gemm);
      calls.push_back(run_body(name, lp::cost_of(gemm), depth + 1));
    }
  }

  std::mt19937 random_;
};

struct NaiveModel {
  static void count(Row& row, const Call& call, std::uint64_t self, const Cost& cost,
                    bool is_outermost) {
    row.min_ns = row.calls == 0 ? call.ticks : std::min(row.min_ns, call.ticks);
    row.max_ns = std::max(row.max_ns, call.ticks);
    ++row.calls;
    row.self_ns += self;
    if (!is_outermost) return;
    row.total_ns += call.ticks;
    row.cost += cost;
  }

  Cost add(const Call& call, const std::string& parent_path) {
    const std::string path = parent_path.empty() ? call.name : parent_path + '/' + call.name;
    outline += (outline.empty() ? "" : " ") + std::string(open_names.size(), '.') + call.name;
    const bool is_outermost = std::count(open_names.begin(), open_names.end(), call.name) == 0;
    open_names.push_back(call.name);
    std::uint64_t self = call.ticks;
    Cost cost;
    for (const Call& child : call.children) {
      self -= child.ticks;
      cost += add(child, path);
    }
    open_names.pop_back();
    for (const auto field : {&Cost::macs, &Cost::other_ops, &Cost::bytes}) {
      if ((call.declared.*field).has_value()) cost.*field = call.declared.*field;
    }
    count(tree[path], call, self, cost, true);
    count(flat[call.name], call, self, cost, is_outermost);
    return cost;
  }

  std::map<std::string, Row> tree;
  std::map<std::string, Row> flat;
  std::string outline;
  std::vector<std::string> open_names;
};

void check_rows(const Rows& rows, const std::map<std::string, Row>& expected) {
  REQUIRE(rows.size() == expected.size());
  for (const Row& row : rows) {
    INFO(row.path);
    const Row& want = expected.at(row.path);
    CHECK(row.calls == want.calls);
    CHECK(row.total_ns == want.total_ns);
    CHECK(row.self_ns == want.self_ns);
    CHECK(row.min_ns == want.min_ns);
    CHECK(row.max_ns == want.max_ns);
    CHECK(row.cost == want.cost);
  }
}

PROFILE_TEST("random scope trees match a naive model") {
  for (unsigned seed = 0; seed < (is_emulated() ? 1U : 12U); ++seed) {
    INFO("seed ", seed);
    lp::reset();
    NaiveModel model;
    std::uint64_t root_ticks = 0;
    on_new_thread([&] {
      RandomProgram program(seed);
      for (int round = 0; round < 25; ++round) {
        for (const Call& root : program.run_block(0)) {
          model.add(root, "");
          root_ticks += root.ticks;
        }
      }
    });
    check_rows(rows_now(), model.tree);
    check_rows(rows_now(View::flat), model.flat);
    CHECK(trace_now().outline() == model.outline);

    // Every view adds up, whatever is folded or hidden.
    for (const View view : {View::tree, View::flat, View::op, View::events, View::prefix}) {
      TableOptions options{view, seed % 2 == 0, seed % 3 == 0,
                           seed < 6 ? lp::Fold::on : lp::Fold::off};
      CHECK(sum_of_self_ns(rows_now(options)) == root_ticks);
      options.top = seed;
      options.depth = seed % 4;
      options.min_percent = seed % 3;
      options.match = seed % 5 == 0 ? "b" : "";
      CHECK(sum_of_self_ns(rows_now(options)) == root_ticks);
    }
  }
}

}  // namespace
}  // namespace test
