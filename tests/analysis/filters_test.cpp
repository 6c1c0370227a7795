#include "support/fixture.hpp"

namespace test {
namespace {

struct Network : Fresh {
  Network() {
    PROFILE_SCOPE("net");
    {
      PROFILE_SCOPE("conv1");
      call("im2col", 50);
      call("gemm", 250, Cost{7});
    }
    call("relu", 5, Cost{0, 3});
    call("pool", 15, Cost{0, 4});
    PROFILE_SCOPE("fc");
    call("gemm", 680, Cost{9});
  }

  TableOptions options;
};

TEST_CASE_FIXTURE(Network, "least share hides small rows in one that still adds up") {
  options.min_percent = 2;
  const Rows rows = rows_now(options);
  const Row hidden = row_at(rows, "net/(2 rows hidden)");
  CHECK(hidden.kind == Row::Kind::hidden);
  CHECK(hidden.total_ns == 20);
  CHECK(hidden.cost.other_ops == 7);
  CHECK(sum_of_self_ns(rows) == 1000);
}

TEST_CASE_FIXTURE(Network, "top keeps the largest rows") {
  options.top = 3;
  CHECK(paths_of(rows_now(options)) == "net net/fc net/fc/gemm net/(5 rows hidden)");
  options.view = View::flat;
  options.top = 2;
  CHECK(paths_of(rows_now(options)) == "gemm im2col (5 rows hidden)");
  CHECK(rows_now(options)[2].self_ns == 20);
}

TEST_CASE_FIXTURE(Network, "depth cuts the tree") {
  options.depth = 2;
  const Rows rows = rows_now(options);
  CHECK(paths_of(rows) == "net net/conv1 net/relu net/pool net/fc (3 deeper rows hidden)");
  CHECK(rows[5].self_ns == 980);
}

TEST_CASE_FIXTURE(Network, "a match brings the rows around it and inside it") {
  options.match = "CONV";
  CHECK(paths_of(rows_now(options)) ==
        "net net/conv1 net/conv1/im2col net/conv1/gemm net/(4 rows hidden)");
  options.view = View::flat;
  options.match = "*l | r?lu";
  CHECK(paths_of(rows_now(options)) == "im2col pool relu (4 rows hidden)");
  options.match = "nothing";
  CHECK(paths_of(rows_now(options)) == "(7 rows hidden)");
}

TEST_CASE_FIXTURE(Network, "siblings sort by any column, with empty cells last") {
  options.depth = 2;
  const auto order = [this](const char* key) {
    options.sort = key;
    const Rows rows = rows_now(options);
    return rows.at(1).name + ' ' + rows.at(2).name + ' ' + rows.at(3).name + ' ' + rows.at(4).name;
  };
  CHECK(order("total") == "fc conv1 pool relu");
  CHECK(order(" Total_NS : asc") == "relu pool conv1 fc");
  CHECK(order("name") == "conv1 fc pool relu");
  CHECK(order("name:desc") == "relu pool fc conv1");
  CHECK(order("op:asc") == "conv1 relu pool fc");
  CHECK(order("gflop_per_s") == "relu pool conv1 fc");
}

}  // namespace
}  // namespace test
