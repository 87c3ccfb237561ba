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

// std::monostate is NULL.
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
  // `columns` is a list of names, separated by spaces. A column is an INTEGER unless it is written
  // as
  // "name:TYPE", or as "name:KEY" for the primary key. One that starts with "-" is always NULL, and
  // is left out of the rows given to add().
  SqlTable(Database& database, std::string_view name, std::string_view columns);

  // Creates the table now. Otherwise its first row does.
  void create();
  void add(std::initializer_list<Value> row);

 private:
  Database& database_;
  std::string_view name_;
  std::string_view columns_;
  std::unique_ptr<sqlite3_stmt, int (*)(sqlite3_stmt*)> insert_;
};

}  // namespace tracecup::exporting
