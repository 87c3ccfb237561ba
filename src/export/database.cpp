#include "export/database.h"

#include <sqlite3.h>

#include <stdexcept>
#include <system_error>

#include "base/text/format.h"

namespace tracecup::exporting {
namespace {

struct Binder {
  int operator()(std::monostate /*null*/) const { return sqlite3_bind_null(statement, place); }
  int operator()(int64_t number) const { return sqlite3_bind_int64(statement, place, number); }
  int operator()(double number) const { return sqlite3_bind_double(statement, place, number); }
  int operator()(std::string_view text) const {
    return sqlite3_bind_text(statement, place, text.empty() ? "" : text.data(),
                             static_cast<int>(text.size()), SQLITE_STATIC);
  }

  sqlite3_stmt* statement;
  int place;
};

}  // namespace

Database::Database(const std::string& path) : handle_(nullptr, sqlite3_close_v2) {
  // SQLite's memory statistics would take a lock for each row.
  sqlite3_config(SQLITE_CONFIG_MEMSTATUS, 0);
  sqlite3* handle = nullptr;
  // Without locks, which a cluster's file system may not have. No one else knows of the file.
  const int result = sqlite3_open_v2(
      path.c_str(), &handle, SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE | SQLITE_OPEN_NOMUTEX,
      "unix-none");
  handle_.reset(handle);
  check(result);
  execute("PRAGMA page_size=32768; PRAGMA journal_mode=OFF; PRAGMA synchronous=OFF; BEGIN");
}

void Database::execute(const std::string& sql) {
  check(sqlite3_exec(handle_.get(), sql.c_str(), nullptr, nullptr, nullptr));
}

void Database::check(int result) const {
  if (result == SQLITE_OK || result == SQLITE_DONE) return;
  const int error = result == SQLITE_IOERR ? sqlite3_system_errno(handle_.get()) : 0;
  throw std::runtime_error(
      formatted("cannot write the database: {}", error != 0 ? std::generic_category().message(error)
                                                            : sqlite3_errmsg(handle_.get())));
}

SqlTable::SqlTable(Database& database, std::string_view name, std::string_view columns)
    : database_(database), name_(name), columns_(columns), insert_(nullptr, sqlite3_finalize) {}

void SqlTable::create() {
  std::string definitions;
  std::string values;
  for (std::string_view rest = columns_; !rest.empty();) {
    std::string_view column = rest.substr(0, rest.find(' '));
    rest.remove_prefix(std::min(column.size() + 1, rest.size()));
    values += column.starts_with('-') ? ", NULL" : ", ?";
    if (column.starts_with('-')) column.remove_prefix(1);
    const size_t colon = column.find(':');
    const std::string_view type = colon == column.npos ? "INTEGER" : column.substr(colon + 1);
    definitions +=
        formatted(", {} {}", column.substr(0, colon), type == "KEY" ? "INTEGER PRIMARY KEY" : type);
  }
  database_.execute(formatted("CREATE TABLE {} ({})", name_, definitions.substr(2)));
  const std::string sql = formatted("INSERT INTO {} VALUES ({})", name_, values.substr(2));
  sqlite3_stmt* statement = nullptr;
  database_.check(
      sqlite3_prepare_v2(database_.handle_.get(), sql.c_str(), -1, &statement, nullptr));
  insert_.reset(statement);
}

void SqlTable::add(std::initializer_list<Value> row) {
  if (!insert_) create();
  int place = 0;
  for (const Value& value : row) database_.check(std::visit(Binder{insert_.get(), ++place}, value));
  database_.check(sqlite3_step(insert_.get()));
  sqlite3_reset(insert_.get());
}

}  // namespace tracecup::exporting
