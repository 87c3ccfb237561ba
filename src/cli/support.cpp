#include "cli/support.h"

#include <algorithm>
#include <cctype>
#include <cstdio>
#include <vector>

#include "base/text/format.h"
#include "tables/support.h"

namespace tracecup::cli {
namespace {

using tables::Support;
using tables::SupportRow;

bool contains(std::string_view text, std::string_view part) {
  const auto sameLetter = [](unsigned char a, unsigned char b) {
    return std::tolower(a) == std::tolower(b);
  };
  return std::search(text.begin(), text.end(), part.begin(), part.end(), sameLetter) != text.end();
}

std::vector<SupportRow> rowsFor(std::string_view name) {
  std::vector<SupportRow> rows;
  for (const SupportRow& row : tables::supportTable()) {
    if (row.name == name) return {row};
    if (contains(row.name, name)) rows.push_back(row);
  }
  return rows;
}

const char* wordFor(Support support) {
  if (support == Support::kSupported) return "supported";
  return support == Support::kAccepted ? "accepted" : "not supported";
}

}  // namespace

int printSupport(const std::string& name) {
  const std::vector<SupportRow> rows = rowsFor(name);
  if (rows.empty()) {
    std::fprintf(stderr,
                 "tracecup: error: no function, kind, domain or callback is named like \"%s\"; "
                 "tracecup support lists them all\n",
                 name.c_str());
    return 1;
  }
  size_t width = 0;
  for (const SupportRow& row : rows) width = std::max(width, row.name.size());
  for (const SupportRow& row : rows) {
    std::string line = formatted("{:8}  {:{}}  {:13}  {}", row.area, row.name, width,
                                 wordFor(row.support), row.note);
    line.erase(line.find_last_not_of(' ') + 1);
    std::puts(line.c_str());
  }
  return 0;
}

}  // namespace tracecup::cli
