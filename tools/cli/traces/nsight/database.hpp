// Reads the tables of a SQLite file, and never writes to it.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

struct sqlite3;
struct sqlite3_stmt;

namespace cli {

// Each function throws Failure if the file is locked or damaged.
class Database {
 public:
  // Its columns are numbered as they were asked for. A null is 0, or empty.
  class Row {
   public:
    explicit Row(sqlite3_stmt* statement) : statement_(statement) {}

    bool is_null(int column) const;
    std::int64_t integer(int column) const;
    std::string_view text(int column) const;  // which lasts until the next row

   private:
    sqlite3_stmt* statement_;
  };

  using Visitor = std::function<void(const Row&)>;

  explicit Database(const std::string& path);

  bool has_table(std::string_view pattern) const;  // with * and |

  // Versions of a tool differ in what they write, so a table that is missing has no rows, and a
  // column that is missing is null. The condition is SQL.
  void for_each_row(const std::string& table, const std::vector<std::string>& columns,
                    const Visitor& visit, const std::string& condition = "1") const;

 private:
  void run(const std::string& query, const Visitor& visit) const;

  std::shared_ptr<sqlite3> connection_;
  std::vector<std::string> tables_;
};

}  // namespace cli
