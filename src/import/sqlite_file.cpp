#include "import/sqlite_file.h"

#include <sqlite3.h>

#include <filesystem>
#include <set>
#include <sstream>

#include "base/text/format.h"
#include "trace/decoder.h"
#include "trace/format.h"

namespace tracecup::importing {

uint64_t SqliteFile::Row::operator[](int column) const {
  return static_cast<uint64_t>(sqlite3_column_int64(statement_, column));
}

std::string_view SqliteFile::Row::text(int column) const {
  const auto* text = reinterpret_cast<const char*>(sqlite3_column_text(statement_, column));
  return {text, static_cast<size_t>(sqlite3_column_bytes(statement_, column))};
}

bool SqliteFile::Row::has(int column) const {
  return sqlite3_column_type(statement_, column) != SQLITE_NULL;
}

SqliteFile::SqliteFile(const std::string& path) : path_(path), handle_(nullptr, sqlite3_close) {
  sqlite3* handle = nullptr;
  // Absolute, so that it is not taken for a URI.
  const int result = sqlite3_open_v2(std::filesystem::absolute(path).c_str(), &handle,
                                     SQLITE_OPEN_READONLY | SQLITE_OPEN_NOMUTEX, nullptr);
  handle_.reset(handle);
  check(result);
}

void SqliteFile::check(int result) const {
  if (result != SQLITE_OK && result != SQLITE_DONE)
    throw trace::ReadError(formatted("cannot read {}: {}", path_, sqlite3_errmsg(handle_.get())));
}

void SqliteFile::query(const std::string& sql, const std::function<void(const Row&)>& visit) {
  sqlite3_stmt* statement = nullptr;
  check(sqlite3_prepare_v2(handle_.get(), sql.c_str(), -1, &statement, nullptr));
  const std::unique_ptr<sqlite3_stmt, int (*)(sqlite3_stmt*)> owner(statement, sqlite3_finalize);
  int result = SQLITE_OK;
  while ((result = sqlite3_step(statement)) == SQLITE_ROW) visit(Row(statement));
  check(result);
}

bool SqliteFile::hasTable(const std::string& table) {
  bool has = false;
  query(formatted("SELECT 1 FROM sqlite_master WHERE type = 'table' AND name = '{}'", table),
        [&](const Row& /*row*/) { has = true; });
  return has;
}

uint64_t SqliteFile::rowsIn(const std::string& table) {
  uint64_t rows = 0;
  if (hasTable(table))
    query("SELECT max(rowid) FROM " + table, [&](const Row& row) { rows = row[0]; });
  return rows;
}

void SqliteFile::forEachRow(const std::string& table, const std::string& columns,
                            const std::function<void(const Row&)>& visit) {
  if (!hasTable(table)) return;
  std::set<std::string> present;
  query(formatted("SELECT name FROM pragma_table_info('{}')", table),
        [&](const Row& row) { present.emplace(row.text(0)); });
  std::string list;
  std::istringstream names(columns);
  for (std::string name; names >> name;)
    list += (list.empty() ? "" : ", ") + (present.contains(name) ? '"' + name + '"' : "NULL");
  query(formatted("SELECT {} FROM {}", list, table), visit);
}

}  // namespace tracecup::importing
