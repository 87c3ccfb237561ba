#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>

struct sqlite3;
struct sqlite3_stmt;

namespace tracecup::importing {

// A database that is only read. Every function throws trace::ReadError.
class SqliteFile {
 public:
  class Row {
   public:
    explicit Row(sqlite3_stmt* statement) : statement_(statement) {}
    // NULL is 0, or empty.
    uint64_t operator[](int column) const;
    std::string_view text(int column) const;
    bool has(int column) const;

   private:
    sqlite3_stmt* statement_;
  };

  explicit SqliteFile(const std::string& path);

  bool hasTable(const std::string& table);
  uint64_t rowsIn(const std::string& table);
  // `columns` is a list of names, separated by spaces. Versions differ, so a column that the table
  // lacks is NULL, and a table that is missing has no rows.
  void forEachRow(const std::string& table, const std::string& columns,
                  const std::function<void(const Row&)>& visit);

 private:
  void query(const std::string& sql, const std::function<void(const Row&)>& visit);
  void check(int result) const;

  std::string path_;
  std::unique_ptr<sqlite3, int (*)(sqlite3*)> handle_;
};

}  // namespace tracecup::importing
