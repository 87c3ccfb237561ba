#include "analysis/table.h"

#include <algorithm>
#include <tuple>

namespace tracecup::analysis {

void setPercents(std::vector<Row>& rows) {
  double whole = 0;
  for (const Row& row : rows) whole += static_cast<double>(row.total);
  for (Row& row : rows) row.percent = 100 * static_cast<double>(row.total) / std::max(whole, 1.0);
}

std::vector<Row> ranked(std::vector<Row> rows) {
  std::ranges::sort(rows, [](const Row& a, const Row& b) {
    return std::tie(b.total, b.hostTime, a.name, a.shape) <
           std::tie(a.total, a.hostTime, b.name, b.shape);
  });
  setPercents(rows);
  return rows;
}

}  // namespace tracecup::analysis
