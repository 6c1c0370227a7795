#include "support/fixture.hpp"

#include <sstream>

namespace test {
namespace {

std::istringstream rows_of_data(const std::string& name) {
  std::istringstream data(read_file(DATA_DIR "/" + name));
  std::string heading;
  std::getline(data, heading);
  return data;
}

// Up to the end of the enclosing operator, or of the recording.
void replay(std::istream& events) {
  std::string edge;
  std::string name;
  while (events >> edge >> ManualClock::ticks >> name && edge == "B") {
    PROFILE_SCOPE(name);
    replay(events);
  }
}

PROFILE_TEST("a recording by torch.profiler replays to PyTorch's own table") {
  std::istringstream events = rows_of_data("torch_simpleconv3_events.tsv");
  replay(events);
  const Rows rows = rows_now(View::flat);

  std::istringstream table = rows_of_data("torch_simpleconv3_table.tsv");
  std::size_t count = 0;
  for (Row want; table >> want.name >> want.calls >> want.self_ns >> want.total_ns; ++count) {
    INFO(want.name);
    const Row row = row_at(rows, want.name);
    CHECK(row.calls == want.calls);
    CHECK(row.self_ns == want.self_ns);
    CHECK(row.total_ns == want.total_ns);
  }
  CHECK(count == 24);
  CHECK(rows.size() == count);
}

}  // namespace
}  // namespace test
