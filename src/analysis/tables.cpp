#include "analysis/tables.h"

#include <rapidjson/prettywriter.h>

#include <algorithm>
#include <span>

#include "analysis/json.h"
#include "analysis/text.h"
#include "analysis/verdict_json.h"
#include "base/text/format.h"
#include "trace/fields.h"

namespace tracecup::analysis {
namespace {

// The numbers of a row, under the names that CSV and JSON give them.
std::array<std::pair<std::string_view, std::string>, 10> numbersOf(const Row& row) {
  const auto text = [](uint64_t number) { return std::to_string(number); };
  const auto spread = [&](uint64_t number) { return row.hasOnlyTotal ? "" : text(number); };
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

void writeRow(StatsWriter& json, const Row& row, std::string_view owner = {}) {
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
  if (!owner.empty()) writeMember(json, "process", owner);
  writeNumbers(numbersOf(row));
  writeMember(json, "shape", row.shape);
  if (row.accuracy) writeNumbers(accuracyOf(row));
  if (row.hostTime) {
    json.Key("host_ns");
    json.Uint64(*row.hostTime);
    json.Key("work");
    json.StartArray();
    for (const Row& each : row.work) writeRow(json, each);
    json.EndArray();
  }
  json.EndObject();
}

void writeGauge(StatsWriter& json, const Gauge& gauge) {
  json.StartObject();
  writeMember(json, "gpu", gauge.gpu);
  writeMember(json, "name", trace::wordFor(gauge.counter));
  json.Key("min");
  json.Uint64(gauge.least);
  json.Key("mean");
  json.Double(gauge.mean);
  json.Key("max");
  json.Uint64(gauge.most);
  json.EndObject();
}

}  // namespace

// The name comes first, so that its quotes count even where a spreadsheet splits at semicolons.
std::string tablesAsCsv(const std::vector<Table>& tables) {
  std::string out = "name,report";
  for (const auto& [key, value] : numbersOf({})) out.append(",").append(key);
  out += ",shape";
  for (const auto& [key, value] : accuracyOf({})) out.append(",").append(key);
  const bool isSplit = !tables.empty() && !tables[0].owner.empty();
  out += isSplit ? ",process\n" : "\n";
  for (const Table& table : tables) {
    for (const Row& row : table.rows) {
      out.append(csvText(row.name)).append(",").append(table.heading().id);
      for (const auto& [key, value] : numbersOf(row)) out.append(",").append(value);
      // A shape starts with a digit, but no spreadsheet reads it as a value, so it needs no quotes.
      const bool isPlain = row.shape.find_first_not_of("0123456789x /") == std::string::npos;
      out.append(",").append(isPlain ? row.shape : csvText(row.shape));
      for (const auto& [key, value] : accuracyOf(row)) out.append(",").append(value);
      out += isSplit ? "," + csvText(table.owner) + "\n" : "\n";
    }
  }
  return out;
}

std::string tablesAsJson(const std::optional<Verdict>& verdict, const std::vector<Table>& tables,
                         const std::vector<Gauge>& gauges,
                         const std::vector<Diagnostic>& diagnostics) {
  return jsonObject([&](StatsWriter& json) {
    if (verdict) writeVerdict(json, *verdict);
    for (auto table = tables.begin(); table != tables.end();) {
      writeJsonText(json, table->heading().id);
      json.StartArray();
      for (const Report report = table->report; table != tables.end() && table->report == report;
           ++table) {
        for (const Row& row : table->rows) writeRow(json, row, table->owner);
      }
      json.EndArray();
    }
    if (!gauges.empty())
      writeList(json, "counters", gauges, [&](const Gauge& each) { writeGauge(json, each); });
    writeDiagnostics(json, diagnostics);
  });
}

}  // namespace tracecup::analysis
