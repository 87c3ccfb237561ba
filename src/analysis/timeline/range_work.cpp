#include "analysis/timeline/range_work.h"

#include <fnmatch.h>

#include <algorithm>

#include "analysis/intervals.h"
#include "analysis/timeline/open_ranges.h"

namespace tracecup::analysis {
namespace {

bool matches(const std::string& pattern, std::string_view name) {
  const size_t colon = name.find(':');
  const bool hasDomain = colon != std::string_view::npos && !name.substr(colon).starts_with("::");
  return std::ranges::any_of(
      std::array{name, hasDomain ? name.substr(colon + 1) : name}, [&](auto each) {
        return each == pattern || fnmatch(pattern.c_str(), std::string(each).c_str(), 0) == 0;
      });
}

}  // namespace

Table workByRange(Timelines& timelines) {
  Paths paths;
  std::map<uint32_t, Row> byPath;
  uint64_t allWork = 0;
  for (const Timeline& timeline : timelines.all()) {
    OpenRanges ranges(timeline);
    RecentCalls<uint32_t> calls;
    timelines.scan(timeline, [&](const Span& span) {
      if (span.isWork()) allWork += span.duration();
      if (span.kind == SpanKind::kRange) ranges.open(span);
      if (span.kind == SpanKind::kCall && span.role != Role::kNone) {
        uint32_t path = 0;
        ranges.forEachAround(span,
                             [&](const Span& range) { path = paths.child(path, range.name); });
        calls.add(span.correlation, path);
      } else if (const uint32_t* path = span.isWork() ? calls.find(span.correlation) : nullptr) {
        Row& row = byPath[*path];
        ++row.count;
        row.total += span.duration();
      }
    });
  }
  std::map<TextId, Row> byName;
  for (const auto& [innermost, sum] : byPath) {
    // A range inside another of its name counts once.
    std::set<TextId> names;
    for (uint32_t path = innermost; path != 0; path = paths[path].parent)
      names.insert(paths[path].name);
    for (const TextId name : names) {
      byName[name].count += sum.count;
      byName[name].total += sum.total;
    }
  }
  std::vector<Row> rows;
  for (auto& [name, row] : byName) {
    row.name = timelines.texts()[name];
    row.mean = (row.total + row.count / 2) / row.count;
    row.hasOnlyTotal = true;
    rows.push_back(std::move(row));
  }
  rows = ranked(std::move(rows));
  // Ranges nest, so their sum is not the whole.
  for (Row& row : rows)
    row.percent =
        100 * static_cast<double>(row.total) / static_cast<double>(std::max<uint64_t>(allWork, 1));
  return {Report::kNvtxGpu, std::move(rows)};
}

RangeContents::RangeContents(Timelines& timelines, const std::string& pattern) {
  std::unordered_map<TextId, bool> isWanted;
  for (const Timeline& timeline : timelines.all()) {
    OfProcess own;
    OpenRanges ranges(timeline);
    RecentCalls<uint32_t> instanceOfCall;
    timelines.scan(timeline, [&](Span span) {
      if (span.kind == SpanKind::kRange) {
        const auto [entry, isNew] = isWanted.try_emplace(span.name);
        if (isNew) entry->second = matches(pattern, timelines.texts()[span.name]);
        if (!entry->second) return;
        span.value = static_cast<uint32_t>(own.ranges.size());
        own.ranges.emplace_back(span.start, span.end);
        own.work.emplace_back(UINT64_MAX, 0);
        ranges.open(span);
      } else if (span.kind == SpanKind::kCall) {
        std::optional<uint32_t> outermost;
        ranges.forEachAround(
            span, [&](const Span& range) { outermost = outermost.value_or(range.value); });
        if (outermost) own.calls.insert(span.correlation);
        if (outermost && span.role != Role::kNone) instanceOfCall.add(span.correlation, *outermost);
      } else if (const uint32_t* instance =
                     span.isWork() ? instanceOfCall.find(span.correlation) : nullptr) {
        Interval& work = own.work[*instance];
        work = {std::min(work.first, span.start), std::max(work.second, span.end)};
      }
    });
    std::erase_if(own.work, [](const Interval& each) { return each.second == 0; });
    joinOverlaps(own.ranges);
    joinOverlaps(own.work);
    if (!own.ranges.empty()) processes_[timeline.process.id] = std::move(own);
  }
}

bool RangeContents::contains(const trace::Process& process, const trace::Event& event) const {
  const auto found = processes_.find(process.id);
  if (found == processes_.end()) return false;
  const auto& [calls, ranges, work] = found->second;
  if (event.numbers.has(trace::Number::kCorrelation))
    return calls.contains(static_cast<uint32_t>(event.numbers[trace::Number::kCorrelation]));
  const auto range = std::ranges::lower_bound(ranges, event.start, {}, &Interval::second);
  return range != ranges.end() && range->first <= event.start;
}

std::vector<Interval> RangeContents::busyTimesOf(const trace::Process& process) const {
  const auto found = processes_.find(process.id);
  return found != processes_.end() ? found->second.work : std::vector<Interval>();
}

}  // namespace tracecup::analysis
