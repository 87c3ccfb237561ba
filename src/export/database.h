// Just enough of SQLite to fill a new file quickly. Every function throws std::runtime_error.
#pragma once

#include <cstdint>
#include <initializer_list>
#include <memory>
#include <string>
#include <variant>

struct sqlite3;
struct sqlite3_stmt;

namespace tracecup::exporting {

// The first is NULL.
using Value = std::variant<std::monostate, int64_t, double, std::string_view>;

// It keeps no journal: a file that was not committed is to be thrown away.
class Database {
 public:
  explicit Database(const std::string& path);
  void commit() { execute("COMMIT"); }

 private:
  friend class SqlTable;
  void execute(const std::string& sql);
  void check(int result) const;

  std::unique_ptr<sqlite3, int (*)(sqlite3*)> handle_;
};

class SqlTable {
 public:
  // `columns` is names, separated by spaces. They are INTEGER, but for "name:TYPE" and
  // "name:KEY". Those that
  // begin with "-" stay NULL, and have no value in a row.
  SqlTable(Database& database, std::string_view name, std::string_view columns);

  // The first row does this too.
  void create();
  void add(std::initializer_list<Value> row);

 private:
  Database& database_;
  std::string_view name_;
  std::string_view columns_;
  std::unique_ptr<sqlite3_stmt, int (*)(sqlite3_stmt*)> insert_;
};

}  // namespace tracecup::exporting
