#include "analysis/tables.h"

#include <algorithm>
#include <span>

#include "analysis/text.h"
#include "base/text/format.h"

namespace tracecup::analysis {
namespace {

constexpr size_t kBriefRows = 20;
constexpr size_t kBriefName = 90;

// The numbers of a row, under the names that CSV and JSON give them.
std::array<std::pair<std::string_view, std::string>, 10> numbersOf(const Row& row) {
  const auto text = [](uint64_t number) { return std::to_string(number); };
  return {{{"count", text(row.count)},
           {"untimed", text(row.untimed)},
           {"total_ns", text(row.total)},
           {"percent", formatted("{:.2f}", row.percent)},
           {"mean_ns", text(row.mean)},
           {"median_ns", text(row.median)},
           {"min_ns", text(row.least)},
           {"max_ns", text(row.most)},
           {"stddev_ns", text(row.deviation)},
           {"bytes", text(row.bytes)}}};
}

// The same for those that follow the shape. They are empty for a row without error bounds.
std::array<std::pair<std::string_view, std::string>, 2> accuracyOf(const Row& row) {
  const auto text = [&](uint64_t number) { return row.accuracy ? std::to_string(number) : ""; };
  const Accuracy accuracy = row.accuracy.value_or(Accuracy());
  return {{{"estimates", text(accuracy.estimates)}, {"max_error_ns", text(accuracy.largestBound)}}};
}

bool hasEstimates(const Row& row) { return row.accuracy && row.accuracy->estimates != 0; }

std::string detailOf(const Row& row) {
  return row.bytes != 0 ? sizeText(row.bytes) : printable(row.shape);
}

std::string shortened(std::string name) {
  if (name.size() <= kBriefName) return name;
  size_t size = kBriefName;
  while ((static_cast<uint8_t>(name[size]) & 0xC0U) == 0x80) --size;  // Not within a character.
  return name.replace(size, name.npos, "...");
}

std::string tableAsText(const Table& table, bool brief) {
  const std::span<const Row> rows(table.rows.data(),
                                  std::min(table.rows.size(), brief ? kBriefRows : SIZE_MAX));
  size_t width = table.detailTitle.size();
  for (const Row& row : rows) width = std::max(width, detailOf(row).size());

  const bool showsEstimates = std::any_of(rows.begin(), rows.end(), hasEstimates);

  using Cells = std::array<std::string, 9>;
  const auto line = [&](const Cells& cells, std::string_view detail, std::string_view name) {
    std::string text = formatted("{:>11} {:>6} {:>8}", cells[0], cells[1], cells[2]);
    for (size_t at = 3; at < (brief ? 4U : 7U); ++at) text += formatted(" {:>11}", cells[at]);
    if (showsEstimates) text += formatted(" {:>10} {:>11}", cells[7], cells[8]);
    return text + formatted("  {:<{}}{}\n", detail, width == 0 ? 0 : width + 2, name);
  };
  std::string out = std::string(table.title) + "\n";
  out += line({"Time", "Share", "Count", "Mean", "Median", "Min", "Max", "Estimates", "Max error"},
              table.detailTitle, "Name");
  for (const Row& row : rows) {
    const auto time = [&](uint64_t value) {
      return row.count > row.untimed ? durationText(value) : "-";
    };
    const std::string name = printable(row.name);
    out += line({durationText(row.total), formatted("{:.1f}%", row.percent),
                 std::to_string(row.count), time(row.mean), time(row.median), time(row.least),
                 time(row.most), hasEstimates(row) ? std::to_string(row.accuracy->estimates) : "",
                 hasEstimates(row) ? durationText(row.accuracy->largestBound) : ""},
                detailOf(row), brief ? shortened(name) : name);
  }
  if (rows.size() < table.rows.size())
    out += formatted("  and {} more; see tracecup stats\n", table.rows.size() - rows.size());
  return out + "\n";
}

void appendMember(std::string& out, std::string_view key, std::string_view text) {
  out += formatted("\"{}\": ", key);
  appendJsonText(out, text);
}

template <typename Item, typename Append>
void appendList(std::string& out, std::string_view key, const std::vector<Item>& items,
                Append append) {
  out += formatted("  \"{}\": [", key);
  for (const Item& item : items) {
    out += &item == items.data() ? "\n    {" : ",\n    {";
    append(item);
    out += "}";
  }
  out += items.empty() ? "]" : "\n  ]";
}

}  // namespace

std::string tablesAsText(const std::vector<Table>& tables, bool brief) {
  std::string out;
  for (const Table& table : tables) {
    if (!table.rows.empty()) out += tableAsText(table, brief);
  }
  return out;
}

// The name comes first, so that its quotes count even where a spreadsheet splits at semicolons.
std::string tablesAsCsv(const std::vector<Table>& tables) {
  std::string out = "name,report";
  for (const auto& [key, value] : numbersOf({})) out.append(",").append(key);
  out += ",shape";
  for (const auto& [key, value] : accuracyOf({})) out.append(",").append(key);
  out += "\n";
  for (const Table& table : tables) {
    for (const Row& row : table.rows) {
      out.append(csvText(row.name)).append(",").append(table.id);
      for (const auto& [key, value] : numbersOf(row)) out.append(",").append(value);
      // It starts with a digit, but no spreadsheet reads it as a value.
      const bool isPlain = row.shape.find_first_not_of("0123456789x /") == std::string::npos;
      out.append(",").append(isPlain ? row.shape : csvText(row.shape));
      for (const auto& [key, value] : accuracyOf(row)) out.append(",").append(value);
      out += "\n";
    }
  }
  return out;
}

std::string tablesAsJson(const std::vector<Table>& tables, const std::vector<Finding>& findings) {
  std::string out = "{\n";
  for (const Table& table : tables) {
    appendList(out, table.id, table.rows, [&](const Row& row) {
      appendMember(out, "name", row.name);
      for (const auto& [key, value] : numbersOf(row)) out += formatted(", \"{}\": {}", key, value);
      appendMember(out += ", ", "shape", row.shape);
      if (!row.accuracy) return;
      for (const auto& [key, value] : accuracyOf(row)) out += formatted(", \"{}\": {}", key, value);
    });
    out += ",\n";
  }
  appendList(out, "diagnostics", findings, [&](const Finding& finding) {
    appendMember(out, "severity", finding.severity);
    appendMember(out += ", ", "message", finding.message);
    out += formatted(", \"count\": {}", finding.count);
  });
  return out + "\n}\n";
}

}  // namespace tracecup::analysis
