#include "analysis/tables.h"

#include <rapidjson/prettywriter.h>

#include <algorithm>
#include <span>

#include "analysis/json.h"
#include "analysis/kernel_names.h"
#include "analysis/text.h"
#include "analysis/verdict_json.h"
#include "base/text/format.h"
#include "trace/fields.h"

namespace tracecup::analysis {
namespace {

constexpr size_t kBriefRows = 20;
constexpr size_t kBriefName = 90;

// The numbers of a row, under the names that CSV and JSON give them.
std::array<std::pair<std::string_view, std::string>, 10> numbersOf(const Row& row) {
  const auto text = [](uint64_t number) { return std::to_string(number); };
  // Counted calls have only a total.
  const auto spread = [&](uint64_t number) { return row.hasCountedCalls ? "" : text(number); };
  return {{{"count", text(row.count)},
           {"untimed", text(row.untimed)},
           {"total_ns", text(row.total)},
           {"percent", formatted("{:.2f}", row.percent)},
           {"mean_ns", text(row.mean)},
           {"median_ns", spread(row.median)},
           {"min_ns", spread(row.least)},
           {"max_ns", spread(row.most)},
           {"stddev_ns", spread(row.deviation)},
           {"bytes", text(row.bytes)}}};
}

// The numbers that follow the shape. They are empty for a row without error bounds.
std::array<std::pair<std::string_view, std::string>, 2> accuracyOf(const Row& row) {
  const auto text = [&](uint64_t number) { return row.accuracy ? std::to_string(number) : ""; };
  const Accuracy accuracy = row.accuracy.value_or(Accuracy());
  return {{{"estimates", text(accuracy.estimates)}, {"max_error_ns", text(accuracy.largestBound)}}};
}

bool hasEstimates(const Row& row) { return row.accuracy && row.accuracy->estimates != 0; }

std::string detailOf(const Row& row) {
  return row.bytes != 0 ? sizeText(row.bytes) : printable(row.shape);
}

// Of the table's first rows.
std::vector<std::string> shownNames(const Table& table, size_t count, bool brief) {
  std::vector<std::string_view> names(table.rows.size());
  std::ranges::transform(table.rows, names.begin(), &Row::name);
  if (brief && table.id == kTableIds[0]) return briefKernelNames(names, count, kBriefName);
  std::vector<std::string> shown(count);
  std::ranges::transform(std::span(names).first(count), shown.begin(), [&](std::string_view name) {
    return brief ? shortened(printable(name), kBriefName) : printable(name);
  });
  return shown;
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
  const std::vector<std::string> names = shownNames(table, rows.size(), brief);
  std::string out = std::string(table.title) + "\n";
  out += line({"Time", "Share", "Count", "Mean", "Median", "Min", "Max", "Estimates", "Max error"},
              table.detailTitle, "Name");
  for (const Row& row : rows) {
    const auto time = [&](uint64_t value) {
      return row.count > row.untimed ? durationText(value) : "-";
    };
    const auto spread = [&](uint64_t value) { return row.hasCountedCalls ? "-" : time(value); };
    out += line({durationText(row.total), formatted("{:.1f}%", row.percent),
                 std::to_string(row.count), time(row.mean), spread(row.median), spread(row.least),
                 spread(row.most), hasEstimates(row) ? std::to_string(row.accuracy->estimates) : "",
                 hasEstimates(row) ? durationText(row.accuracy->largestBound) : ""},
                detailOf(row), names[&row - rows.data()]);
  }
  if (rows.size() < table.rows.size())
    out += formatted("  and {} more; see tracecup stats\n", table.rows.size() - rows.size());
  return out + "\n";
}

void writeRow(StatsWriter& json, const Row& row) {
  // With the same digits as in CSV.
  const auto writeNumbers = [&](const auto& numbers) {
    for (const auto& [key, digits] : numbers) {
      writeJsonText(json, key);
      digits.empty() ? json.Null()
                     : json.RawValue(digits.data(), digits.size(), rapidjson::kNumberType);
    }
  };
  json.StartObject();
  writeMember(json, "name", row.name);
  writeNumbers(numbersOf(row));
  writeMember(json, "shape", row.shape);
  if (row.accuracy) writeNumbers(accuracyOf(row));
  json.EndObject();
}

void writeFinding(StatsWriter& json, const Finding& finding) {
  json.StartObject();
  writeMember(json, "severity", trace::wordFor(finding.level));
  writeMember(json, "id", finding.id);
  writeMember(json, "message", finding.message);
  json.Key("count");
  json.Uint64(finding.count);
  json.EndObject();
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
      // A shape starts with a digit, but no spreadsheet reads it as a value, so it needs no quotes.
      const bool isPlain = row.shape.find_first_not_of("0123456789x /") == std::string::npos;
      out.append(",").append(isPlain ? row.shape : csvText(row.shape));
      for (const auto& [key, value] : accuracyOf(row)) out.append(",").append(value);
      out += "\n";
    }
  }
  return out;
}

std::string tablesAsJson(const std::optional<Verdict>& verdict, const std::vector<Table>& tables,
                         const std::vector<Finding>& findings) {
  rapidjson::StringBuffer buffer;
  StatsWriter json(buffer);
  json.SetIndent(' ', 2);
  json.StartObject();
  if (verdict) writeVerdict(json, *verdict);
  for (const Table& table : tables) {
    writeJsonText(json, table.id);
    json.StartArray();
    for (const Row& row : table.rows) writeRow(json, row);
    json.EndArray();
  }
  json.Key("diagnostics");
  json.StartArray();
  for (const Finding& finding : findings) writeFinding(json, finding);
  json.EndArray();
  json.EndObject();
  return std::string(buffer.GetString(), buffer.GetSize()) + "\n";
}

}  // namespace tracecup::analysis
