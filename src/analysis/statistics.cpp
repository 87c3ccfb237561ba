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

std::string shapeText(const trace::Dimensions& grid, const trace::Dimensions& block) {
  trace::TextBuffer gridText;
  trace::TextBuffer blockText;
  return formatted("{} / {}", storedText(grid, gridText), storedText(block, blockText));
}

// The gaps between the busy times, as far as they were recorded. Both are in order and apart.
std::vector<Interval> gapsIn(const std::deque<Interval>& busy, std::span<const Interval> recorded) {
  std::vector<Interval> gaps;
  for (size_t at = 1; at < busy.size(); ++at) {
    forEachOverlap({busy[at - 1].second, busy[at].first}, recorded,
                   [&](const Interval& /*stretch*/, const Interval& gap) { gaps.push_back(gap); });
  }
  return gaps;
}

void addBound(std::optional<Accuracy>& accuracy, const trace::Event& event) {
  if (!event.numbers.has(Number::kErrorBound)) return;
  if (!accuracy) accuracy.emplace();
  accuracy->largestBound = std::max(accuracy->largestBound, event.numbers[Number::kErrorBound]);
  if (event.doubt) ++accuracy->estimates;
}

}  // namespace

void Statistics::add(const trace::Process& process, const trace::Event& event) {
  sites_.add(process, event);
  recorded_[process.id].add(event);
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
  } else if (event.category == Category::kOsCall) {
    addTo(osCalls_, event.name, event);
  } else {
    gauges_.add(process, event);
  }
}

void Statistics::addTo(Groups& groups, std::string_view name, const trace::Event& event) {
  Group& group = groups[name];
  if (!group.grid) std::tie(group.grid, group.block) = std::tie(event.grid, event.block);
  group.bytes += event.numbers[Number::kBytes];
  group.hasOneShape &= group.grid == event.grid && group.block == event.block;
  group.isOfLibrary = !event.library.empty();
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
  auto& [gpu, hasWork] = gpuByOrdinal_[{process.id, ordinal}];
  hasWork |= event.isGpuWork();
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
  row.hasOnlyTotal = group.countedCalls != 0;
  row.bytes = group.bytes;
  row.isOfLibrary = group.isOfLibrary;
  row.accuracy = group.accuracy;
  if (group.grid && group.block)
    row.shape = group.hasOneShape ? shapeText(*group.grid, *group.block) : "various";
  row.total = std::accumulate(durations.begin(), durations.end(), group.countedTime);
  if (timed != 0) row.mean = (row.total + timed / 2) / timed;
  if (durations.empty() || row.hasOnlyTotal) return row;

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
  return ranked(std::move(rows));
}

std::vector<Interval> Statistics::recordedTimesOf(uint32_t process) const {
  const auto limit = idleLimits_.find(process);
  return limit != idleLimits_.end() ? limit->second : recorded_.at(process).stretches();
}

// A GPU is busy while any of its streams is, and idle in the gaps between its first and last work.
std::vector<Row> Statistics::gpuRows() {
  for (const auto& [key, use] : gpuByOrdinal_) {
    if (use.hasWork) use.gpu->processes.insert(key.first);
  }
  std::vector<Row> rows;
  for (auto& [key, gpu] : gpus_) {
    auto& work = gpu.work;
    if (work.empty()) continue;
    Group busy;
    Group idle;
    joinOverlaps(work);
    for (const auto& [start, end] : work) busy.durations.push_back(end - start);
    std::vector<Interval> recorded;
    for (const uint32_t process : gpu.processes)
      std::ranges::copy(recordedTimesOf(process), std::back_inserter(recorded));
    joinOverlaps(recorded);
    for (const auto& [start, end] : gapsIn(work, recorded)) idle.durations.push_back(end - start);
    const bool hasOneHost = gpus_.begin()->second.host == gpus_.rbegin()->second.host;
    const std::string label = hasOneHost ? gpu.label : gpu.label + " on " + gpu.host;
    std::vector<Row> pair{rowOf(label + " busy", busy), rowOf(label + " idle", idle)};
    setPercents(pair);
    rows.insert(rows.end(), pair.begin(), pair.end());
  }
  return rows;
}

std::vector<Interval> Statistics::idleTimesOf(uint32_t process) const {
  std::deque<Interval> busy;
  for (auto each = gpuByOrdinal_.lower_bound({process, 0});
       each != gpuByOrdinal_.end() && each->first.first == process; ++each) {
    if (each->second.hasWork)
      busy.insert(busy.end(), each->second.gpu->work.begin(), each->second.gpu->work.end());
  }
  joinOverlaps(busy);
  return gapsIn(busy, recordedTimesOf(process));
}

std::vector<Table> Statistics::tables(bool withStacks) {
  std::vector<Table> tables{{Report::kKernels, rowsOf(kernels_)},
                            {Report::kCopies, rowsOf(copies_)},
                            {Report::kApi, rowsOf(calls_)},
                            {Report::kNvtx, rowsOf(ranges_)},
                            {Report::kGpu, gpuRows()},
                            {Report::kOsrt, rowsOf(osCalls_)}};
  std::ranges::move(
      sites_.tables([&](uint32_t process) { return idleTimesOf(process); }, withStacks),
      std::back_inserter(tables));
  std::ranges::sort(tables, {}, &Table::report);
  return tables;
}

}  // namespace tracecup::analysis
