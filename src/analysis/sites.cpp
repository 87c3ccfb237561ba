#include "analysis/sites.h"

#include <algorithm>
#include <ranges>
#include <utility>

#include "base/text/format.h"

namespace tracecup::analysis {
namespace {

using trace::Category;
using trace::Number;

constexpr uint64_t kCloseSubmissions = 100'000;

}  // namespace

void SiteTotals::Sum::add(const trace::Event& event) {
  ++count;
  bytes += event.numbers[Number::kBytes];
  if (event.end == 0) {
    ++untimed;
  } else {
    total += event.end - event.start;
  }
}

Row SiteTotals::Sum::row(std::string name, std::string shape) const {
  const uint64_t timed = std::max<uint64_t>(count - untimed, 1);
  return {.name = std::move(name),
          .count = count,
          .untimed = untimed,
          .total = total,
          .mean = (total + timed / 2) / timed,
          .bytes = bytes,
          .shape = std::move(shape),
          .hasOnlyTotal = true};
}

SiteTotals::Sum& SiteTotals::partOf(Parts& parts, std::string_view name) {
  const auto found = parts.find(name);
  return found != parts.end() ? found->second : parts[std::string(name)];
}

void SiteTotals::add(const trace::Process& process, const trace::Event& event) {
  if (!event.library.empty() && event.end != 0)
    return libraryCalls_[formatted("{}:{}", event.library, event.name)].onHost.add(event);
  if (!event.numbers.has(Number::kStack) && event.site.empty()) return;
  OfProcess& own = processes_[process.id];
  if (event.isGpuWork()) {
    addWork(own, event);
  } else if (event.isCall()) {
    addCall(own, event);
  } else if (event.category == Category::kFrame) {
    own.stacks.add(event.numbers[Number::kStack], trace::StackFrame::of(event));
  } else if (event.category == Category::kSample) {
    own.samples.push_back({{event.start, event.end},
                           &sites_.entryOf(event.site).first,
                           event.numbers[Number::kThread]});
  } else if (event.operation == trace::MemoryOperation::kAllocation) {
    Site& site = sites_[event.site];
    ++site.allocations.count;
    site.allocations.bytes += event.numbers[Number::kBytes];
    own.allocating[event.numbers[Number::kCorrelation]] = &site;
  }
}

void SiteTotals::addWork(OfProcess& process, const trace::Event& event) {
  if (event.numbers.has(Number::kStack))
    process.workByStack[event.numbers[Number::kStack]].add(event);
  partOf(sites_[event.site].work, event.category == Category::kKernel ? "kernels" : event.name)
      .add(event);
  if (!event.libraryCall.empty())
    partOf(libraryCalls_[event.libraryCall].work, event.name).add(event);
}

void SiteTotals::addCall(OfProcess& process, const trace::Event& event) {
  partOf(sites_[event.site].calls, event.name).add(event);
  auto& submissions = process.submissions;
  const uint64_t thread = event.numbers[Number::kThread];
  if (event.submitsWork && (submissions.empty() || submissions.back().second != thread ||
                            event.start - submissions.back().first > kCloseSubmissions))
    submissions.emplace_back(event.start, thread);
  if (process.allocating.empty() || event.end == 0) return;
  if (const auto site = process.allocating.extract(event.numbers[Number::kCorrelation]))
    site.mapped()->allocations.total += event.end - event.start;
}

std::vector<Row> SiteTotals::libraryRows() {
  std::vector<Row> rows;
  for (const auto& [name, call] : libraryCalls_) {
    std::vector<Row> work;
    // A graph replays the work of calls that were made once.
    Sum whole{.count = call.onHost.count, .bytes = call.onHost.bytes};
    for (const auto& [operation, sum] : call.work) {
      work.push_back(sum.row(operation));
      whole.total += sum.total;
    }
    Row& row = rows.emplace_back(whole.row(name));
    row.hostTime = call.onHost.total;
    row.work = ranked(std::move(work));
  }
  return ranked(std::move(rows));
}

// The GPU has waited for the thread that then gave it work, whatever the others were doing.
std::map<uint64_t, std::vector<Interval>> SiteTotals::byNextSubmitter(
    OfProcess& process, const std::vector<Interval>& idleTimes) {
  std::map<uint64_t, std::vector<Interval>> byThread;
  for (const Sample& sample : process.samples) byThread[sample.thread];
  auto& submissions = process.submissions;
  std::erase_if(submissions, [&](const auto& each) { return !byThread.contains(each.second); });
  std::ranges::sort(submissions);
  for (const Interval& time : idleTimes) {
    const auto later = std::ranges::upper_bound(submissions, time.second, {}, &Interval::first);
    if (later != submissions.begin()) byThread[std::prev(later)->second].push_back(time);
  }
  return byThread;
}

std::vector<Row> SiteTotals::idleRows(const IdleTimes& idleTimesOf) {
  std::map<const std::string*, Sum> bySite;
  for (auto& [id, process] : processes_) {
    if (process.samples.empty()) continue;
    auto byThread = byNextSubmitter(process, idleTimesOf(id));
    std::map<const std::string*, const Interval*> lastCounted;
    for (const auto& [time, site, thread] : process.samples) {
      const std::string* name = site;
      forEachOverlap(time, byThread[thread], [&](const Interval& gap, const Interval& overlap) {
        Sum& sum = bySite[name];
        sum.count += std::exchange(lastCounted[name], &gap) != &gap ? 1 : 0;
        sum.total += overlap.second - overlap.first;
      });
    }
  }
  std::vector<Row> rows;
  rows.reserve(bySite.size());
  for (const auto& [site, sum] : bySite) rows.push_back(sum.row(*site));
  return ranked(std::move(rows));
}

std::vector<Row> SiteTotals::stackRows() {
  std::map<std::string, Sum> byText;
  for (auto& [id, process] : processes_) {
    for (const auto& [stack, sum] : process.workByStack) {
      std::string text;
      const std::vector<uint64_t> chain = process.stacks.chainOf(stack);
      for (const uint64_t each : chain | std::views::reverse)
        text.append(text.empty() ? "" : " > ").append(process.stacks.find(each)->label());
      Sum& whole = byText[text];
      whole = {whole.count + sum.count, whole.untimed + sum.untimed, whole.total + sum.total};
    }
  }
  std::vector<Row> rows;
  rows.reserve(byText.size());
  for (const auto& [text, sum] : byText) rows.push_back(sum.row(text));
  return ranked(std::move(rows));
}

std::vector<Table> SiteTotals::tables(const IdleTimes& idleTimesOf, bool withStacks) {
  std::vector<Row> work;
  std::vector<Row> calls;
  std::vector<Row> allocations;
  for (const auto& [name, site] : sites_) {
    // Its stack has nothing but a library's call.
    if (name.empty()) continue;
    for (const auto& [what, sum] : site.work) work.push_back(sum.row(name, what));
    for (const auto& [what, sum] : site.calls) calls.push_back(sum.row(name, what));
    if (site.allocations.count != 0) allocations.push_back(site.allocations.row(name));
  }
  std::vector<Table> tables{{Report::kLibraries, libraryRows()},
                            {Report::kSites, ranked(std::move(work))},
                            {Report::kApiSites, ranked(std::move(calls))},
                            {Report::kIdle, idleRows(idleTimesOf)},
                            {Report::kMemory, ranked(std::move(allocations))}};
  if (withStacks) tables.push_back({Report::kStacks, stackRows()});
  return tables;
}

}  // namespace tracecup::analysis
