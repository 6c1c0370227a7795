#include "traces/nsight/database.hpp"

#if LAYERPROF_HAS_SQLITE
#include <sqlite3.h>
#endif

#include <algorithm>
#include <filesystem>
#include <set>

#include "patterns.hpp"

namespace cli {

#if LAYERPROF_HAS_SQLITE
namespace {

[[noreturn]] void refuse_database(int status, sqlite3* connection) {
  const std::string cause = lp::printable(sqlite3_errmsg(connection));
  switch (status) {
    case SQLITE_BUSY:
    case SQLITE_LOCKED:
      throw Failure("its database is locked; try again when the program that writes it has ended");
    case SQLITE_CORRUPT:
    case SQLITE_NOTADB: throw Failure("its database is damaged or cut short; export it again");
    default: throw Failure("its database cannot be read: " + cause);
  }
}

}  // namespace

bool Database::Row::is_null(int column) const {
  return sqlite3_column_type(statement_, column) == SQLITE_NULL;
}

std::int64_t Database::Row::integer(int column) const {
  return sqlite3_column_int64(statement_, column);
}

std::string_view Database::Row::text(int column) const {
  const auto* bytes = reinterpret_cast<const char*>(sqlite3_column_text(statement_, column));
  return bytes == nullptr ? std::string_view() : bytes;
}

Database::Database(const std::string& path) {
  sqlite3* opened = nullptr;
  // SQLite would take a relative path that begins with "file:" for a URI.
  const int status = sqlite3_open_v2(std::filesystem::absolute(path).string().c_str(), &opened,
                                     SQLITE_OPEN_READONLY | SQLITE_OPEN_NOMUTEX, nullptr);
  connection_.reset(opened, sqlite3_close);
  if (status != SQLITE_OK) refuse_database(status, opened);
  run("BEGIN", {});  // so that no writer comes between two tables
  // Views and virtual tables have no page. They could run any query, for any length of time.
  run("SELECT name FROM sqlite_master WHERE type = 'table' AND rootpage > 0",
      [this](const Row& row) { tables_.emplace_back(row.text(0)); });
}

void Database::run(const std::string& query, const Visitor& visit) const {
  sqlite3_stmt* statement = nullptr;
  int status = sqlite3_prepare_v2(connection_.get(), query.c_str(), -1, &statement, nullptr);
  const std::shared_ptr<sqlite3_stmt> owner(statement, sqlite3_finalize);
  if (status != SQLITE_OK) refuse_database(status, connection_.get());
  for (status = sqlite3_step(statement); status == SQLITE_ROW; status = sqlite3_step(statement))
    visit(Row(statement));
  if (status != SQLITE_DONE) refuse_database(status, connection_.get());
}
#else
bool Database::Row::is_null(int /*column*/) const { return statement_ == nullptr; }
std::int64_t Database::Row::integer(int /*column*/) const { return 0; }
std::string_view Database::Row::text(int /*column*/) const { return {}; }
void Database::run(const std::string& /*query*/, const Visitor& /*visit*/) const {}

Database::Database(const std::string& /*path*/) {
  throw Failure("it is a database, and this command was built without SQLite's library");
}
#endif

bool Database::has_table(std::string_view pattern) const {
  return std::any_of(tables_.begin(), tables_.end(), [pattern](const std::string& table) {
    return is_any_of(table, std::string(pattern).c_str());
  });
}

void Database::for_each_row(const std::string& table, const std::vector<std::string>& columns,
                            const Visitor& visit, const std::string& condition) const {
  if (std::find(tables_.begin(), tables_.end(), table) == tables_.end()) return;
  std::set<std::string> present;
  run("PRAGMA table_info(" + table + ')',
      [&present](const Row& column) { present.emplace(column.text(1)); });
  std::string list;
  for (const std::string& column : columns) {
    list += list.empty() ? "" : ", ";
    list += present.count(column) != 0 ? '"' + column + '"' : "NULL";
  }
  run("SELECT " + list + " FROM " + table + " WHERE " + condition, visit);
}

}  // namespace cli
