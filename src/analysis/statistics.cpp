#include "analysis/statistics.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <tuple>

#include "base/text/format.h"
#include "trace/fields.h"

namespace tracecup::analysis {
namespace {

using trace::Category;
using trace::Number;

void setPercents(std::vector<Row>& rows) {
  double whole = 0;
  for (const Row& row : rows) whole += static_cast<double>(row.total);
  for (Row& row : rows) row.percent = 100 * static_cast<double>(row.total) / std::max(whole, 1.0);
}

std::string shapeText(const trace::Dimensions& grid, const trace::Dimensions& block) {
  trace::TextBuffer gridText;
  trace::TextBuffer blockText;
  return formatted("{} / {}", storedText(grid, gridText), storedText(block, blockText));
}

void addBound(std::optional<Accuracy>& accuracy, const trace::Event& event) {
  if (!event.numbers.has(Number::kErrorBound)) return;
  if (!accuracy) accuracy.emplace();
  accuracy->largestBound = std::max(accuracy->largestBound, event.numbers[Number::kErrorBound]);
  if (event.doubt) ++accuracy->estimates;
}

}  // namespace

void Statistics::add(const trace::Process& process, const trace::Event& event) {
  if (event.isGpuWork()) {
    addTo(event.category == Category::kKernel ? kernels_ : copies_, event.name, event);
    if (event.end != 0) gpuOf(process, event).work.emplace_back(event.start, event.end);
  } else if (event.isCall() || event.category == Category::kCountedCalls) {
    addTo(calls_, event.name, event);
  } else if (event.category == Category::kNvtx && event.end != 0) {
    const std::string_view domain = event.domain;
    addTo(ranges_, domain.empty() ? event.name : formatted("{}:{}", domain, event.name), event);
  } else if (event.category == Category::kDevice) {
    gpuOf(process, event);
  }
}

void Statistics::addTo(Groups& groups, std::string_view name, const trace::Event& event) {
  auto*& found = groups.recent[reinterpret_cast<uintptr_t>(name.data()) % groups.recent.size()];
  if (found == nullptr || found->first != name) {
    auto entry = groups.find(name);
    if (entry == groups.end())
      entry = groups.emplace(name, Group{.grid = event.grid, .block = event.block}).first;
    found = &*entry;
  }
  Group& group = found->second;
  group.bytes += event.numbers[Number::kBytes];
  group.hasOneShape &= group.grid == event.grid && group.block == event.block;
  addBound(group.accuracy, event);
  if (event.end != 0) {
    group.durations.push_back(event.end - event.start);
  } else if (event.category == Category::kCountedCalls) {
    group.countedCalls += event.numbers[Number::kCount];
    group.countedTime += event.numbers[Number::kTotal];
  } else {
    ++group.untimed;
  }
}

Statistics::Gpu& Statistics::gpuOf(const trace::Process& process, const trace::Event& event) {
  const uint64_t ordinal = event.numbers[Number::kDevice];
  Gpu*& gpu = gpuByOrdinal_[{process.id, ordinal}];
  if (gpu != nullptr) return *gpu;
  const bool isDescribed = event.category == Category::kDevice;
  const std::string_view uuid = event.uuid;
  gpu = &gpus_[{process.host, isDescribed ? std::string(uuid) : std::to_string(ordinal)}];
  if (gpu->label.empty()) {
    gpu->host = process.host;
    gpu->label = isDescribed ? formatted("GPU {} ({}, {})", ordinal, event.name, uuid.substr(0, 8))
                             : formatted("GPU {}", ordinal);
  }
  return *gpu;
}

Row Statistics::rowOf(const std::string& name, Group& group) {
  std::vector<uint64_t> durations = std::move(group.durations);
  const uint64_t timed = durations.size() + group.countedCalls;
  Row row{name, timed + group.untimed, group.untimed};
  row.hasCountedCalls = group.countedCalls != 0;
  row.bytes = group.bytes;
  row.accuracy = group.accuracy;
  if (group.grid && group.block)
    row.shape = group.hasOneShape ? shapeText(*group.grid, *group.block) : "various";
  row.total = std::accumulate(durations.begin(), durations.end(), group.countedTime);
  if (timed != 0) row.mean = (row.total + timed / 2) / timed;
  if (durations.empty() || row.hasCountedCalls) return row;

  const auto count = static_cast<double>(durations.size());
  const auto [least, most] = std::minmax_element(durations.begin(), durations.end());
  row.least = *least;
  row.most = *most;
  double squares = 0;
  for (const uint64_t each : durations) {
    const double difference = static_cast<double>(each) - static_cast<double>(row.total) / count;
    squares += difference * difference;
  }
  row.deviation = static_cast<uint64_t>(std::round(std::sqrt(squares / std::max(count - 1, 1.0))));
  const auto middle = durations.begin() + static_cast<ptrdiff_t>(durations.size() / 2);
  std::nth_element(durations.begin(), middle, durations.end());
  const bool isEven = durations.size() % 2 == 0;
  row.median =
      std::midpoint(isEven ? *std::max_element(durations.begin(), middle) : *middle, *middle);
  return row;
}

std::vector<Row> Statistics::rowsOf(Groups& groups) {
  std::vector<Row> rows;
  for (auto& [name, group] : groups) rows.push_back(rowOf(name, group));
  std::sort(rows.begin(), rows.end(), [](const Row& a, const Row& b) {
    return std::tie(b.total, a.name) < std::tie(a.total, b.name);
  });
  setPercents(rows);
  return rows;
}

// A GPU is busy while any of its streams is, and idle in the gaps between its first and last work.
std::vector<Row> Statistics::gpuRows() {
  std::vector<Row> rows;
  for (auto& [key, gpu] : gpus_) {
    auto& work = gpu.work;
    if (work.empty()) continue;
    if (!std::is_sorted(work.begin(), work.end())) std::sort(work.begin(), work.end());
    Group busy;
    Group idle;
    auto [from, until] = work.front();
    for (; !work.empty(); work.pop_front()) {
      const auto [start, end] = work.front();
      if (start > until) {
        busy.durations.push_back(until - from);
        idle.durations.push_back(start - until);
        from = start;
      }
      until = std::max(until, end);
    }
    busy.durations.push_back(until - from);
    const bool hasOneHost = gpus_.begin()->second.host == gpus_.rbegin()->second.host;
    const std::string label = hasOneHost ? gpu.label : gpu.label + " on " + gpu.host;
    std::vector<Row> pair{rowOf(label + " busy", busy), rowOf(label + " idle", idle)};
    setPercents(pair);
    rows.insert(rows.end(), pair.begin(), pair.end());
  }
  return rows;
}

std::vector<Table> Statistics::tables() {
  std::vector<Table> tables;
  tables.push_back({kTableIds[0], "Kernels", "Grid / block", rowsOf(kernels_)});
  tables.push_back({kTableIds[1], "Copies and memsets", "Size", rowsOf(copies_)});
  tables.push_back({kTableIds[2], "API calls", "", rowsOf(calls_)});
  tables.push_back({kTableIds[3], "NVTX ranges", "", rowsOf(ranges_)});
  tables.push_back({kTableIds[4], "GPU busy and idle", "", gpuRows()});
  return tables;
}

}  // namespace tracecup::analysis
