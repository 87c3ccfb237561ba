#include <algorithm>
#include <span>

#include "analysis/kernel_names.h"
#include "analysis/tables.h"
#include "analysis/text.h"
#include "base/text/format.h"

namespace tracecup::analysis {
namespace {

constexpr size_t kBriefRows = 20;
// Of the tables that sort the same time by its cause.
constexpr size_t kBriefRowsByCause = 8;
constexpr size_t kBriefWork = 4;
constexpr size_t kBriefName = 90;

// A row as it is shown.
struct Line {
  const Row* row;
  std::string name;
};

bool hasEstimates(const Line& line) {
  return line.row->accuracy && line.row->accuracy->estimates != 0;
}

std::string detailOf(const Row& row) {
  const std::string size = row.bytes != 0 ? sizeText(row.bytes) : "";
  const std::string other = row.hostTime ? durationText(*row.hostTime) : printable(row.shape);
  return other + (other.empty() || size.empty() ? "" : ", ") + size;
}

std::vector<std::string> shownNames(std::span<const Row> rows, size_t count, Report report,
                                    bool brief) {
  std::vector<std::string_view> names(rows.size());
  std::ranges::transform(rows, names.begin(), &Row::name);
  if (brief && report == Report::kKernels) return briefKernelNames(names, count, kBriefName);
  const bool areSites = report >= Report::kSites && report != Report::kOsrt;
  if (brief && areSites) names = withoutCommonFolders(std::span(names).first(count));
  std::vector<std::string> shown(count);
  std::ranges::transform(std::span(names).first(count), shown.begin(), [&](std::string_view name) {
    return brief ? shortened(printable(name), kBriefName) : printable(name);
  });
  return shown;
}

// A library's call has its work beneath it.
std::vector<Line> linesOf(std::span<const Row> rows, size_t count, Report report, bool brief) {
  std::vector<Line> lines;
  const std::vector<std::string> names = shownNames(rows, count, report, brief);
  for (size_t at = 0; at < count; ++at) {
    lines.push_back({&rows[at], names[at]});
    const std::vector<Row>& work = rows[at].work;
    const size_t shown = std::min(work.size(), brief ? kBriefWork : SIZE_MAX);
    const std::vector<std::string> below = shownNames(work, shown, Report::kKernels, brief);
    for (size_t part = 0; part < shown; ++part) lines.push_back({&work[part], "  " + below[part]});
  }
  return lines;
}

size_t widthOfDetails(const Table& table, const std::vector<Line>& lines) {
  size_t width = table.heading().detail.size();
  for (const Line& each : lines) width = std::max(width, detailOf(*each.row).size());
  return width;
}

std::string titleOf(const Table& table) {
  return formatted("{}{}{}\n", table.heading().title, table.owner.empty() ? "" : ": ",
                   printable(table.owner));
}

std::string tableAsText(const Table& table, bool brief) {
  const size_t most = table.report <= Report::kGpu ? kBriefRows : kBriefRowsByCause;
  const size_t count = std::min(table.rows.size(), brief ? most : SIZE_MAX);
  const std::vector<Line> lines = linesOf(table.rows, count, table.report, brief);
  const size_t width = widthOfDetails(table, lines);
  const bool showsEstimates = std::ranges::any_of(lines, hasEstimates);
  const bool showsSpread =
      !brief && (table.report <= Report::kGpu || table.report == Report::kOsrt);
  using Cells = std::array<std::string, 9>;
  const auto line = [&](const Cells& cells, std::string_view detail, std::string_view name) {
    std::string text = formatted("{:>11} {:>6} {:>8}", cells[0], cells[1], cells[2]);
    for (size_t at = 3; at < (showsSpread ? 7U : 4U); ++at) text += formatted(" {:>11}", cells[at]);
    if (showsEstimates) text += formatted(" {:>10} {:>11}", cells[7], cells[8]);
    return text + formatted("  {:<{}}{}\n", detail, width == 0 ? 0 : width + 2, name);
  };

  std::string out = titleOf(table);
  out += line({"Time", "Share", "Count", "Mean", "Median", "Min", "Max", "Estimates", "Max error"},
              table.heading().detail, "Name");
  for (const Line& each : lines) {
    const Row& row = *each.row;
    const auto time = [&](uint64_t value) {
      return row.count > row.untimed ? durationText(value) : "-";
    };
    const auto spread = [&](uint64_t value) { return row.hasOnlyTotal ? "-" : time(value); };
    const Accuracy accuracy = row.accuracy.value_or(Accuracy());
    out += line({durationText(row.total), formatted("{:.1f}%", row.percent),
                 std::to_string(row.count), time(row.mean), spread(row.median), spread(row.least),
                 spread(row.most), hasEstimates(each) ? std::to_string(accuracy.estimates) : "",
                 hasEstimates(each) ? durationText(accuracy.largestBound) : ""},
                detailOf(row), each.name);
  }
  if (count < table.rows.size())
    out += formatted("  and {} more; see tracecup stats\n", table.rows.size() - count);
  return out + "\n";
}

}  // namespace

std::string tablesAsText(std::vector<Table> tables, bool brief) {
  std::string out;
  for (Table& table : tables) {
    // Libraries' calls have a table of their own, and would crowd out the program's ranges.
    if (brief && table.report == Report::kNvtx) {
      std::erase_if(table.rows, [](const Row& row) { return row.isOfLibrary; });
      setPercents(table.rows);
    }
    if (!table.rows.empty()) out += tableAsText(table, brief);
  }
  return out;
}

}  // namespace tracecup::analysis
