#include "cli/stats.h"

#include <algorithm>

#include "analysis/tables.h"
#include "base/text/format.h"
#include "cli/files/output_file.h"
#include "cli/files/traces.h"

namespace tracecup::cli {
namespace {

// The tables of all processes together, or of each rank.
class Tabulator {
 public:
  Tabulator(const StatsOptions& options, const Filter& filter)
      : options_(options), filter_(filter) {}

  void add(const trace::Process& process, const trace::Event& event) {
    if (&process != process_) enter(process);
    if (filter_.passes(process, event)) {
      group_->statistics.add(process, event);
      hasRecords_ |= event.isGpuWork() || (options_.selection.streams.empty() &&
                                           event.category <= trace::Category::kNvtx);
    } else if (event.isGpuWork() || !filter_.admits(process)) {
      return;
    }
    // Chosen work belongs to ranges that may have begun before the chosen time.
    if (group_->timelines) group_->timelines->add(process, event);
  }

  bool hasRecords() const { return hasRecords_; }

  std::vector<analysis::Table> tables() {
    std::vector<analysis::Table> all;
    for (auto& [key, group] : groups_) {
      std::vector<analysis::Table> own = group.statistics.tables(isAskedFor("stacks"));
      if (group.timelines) own.push_back(workByRange(*group.timelines));
      for (analysis::Table& table : own) {
        table.owner = group.name;
        if (isWanted(table.heading().id)) all.push_back(std::move(table));
      }
    }
    std::ranges::stable_sort(all, {}, &analysis::Table::report);
    return all;
  }

  std::vector<analysis::Gauge> gauges() const {
    std::vector<analysis::Gauge> all;
    if (!isWanted("counters")) return all;
    for (const auto& [key, group] : groups_) {
      for (analysis::Gauge& each : group.statistics.gauges()) {
        if (!group.name.empty()) each.gpu += " of " + group.name;
        all.push_back(std::move(each));
      }
    }
    return all;
  }

  // Even an empty trace has tables.
  void ensureGroup() {
    if (groups_.empty()) groupAt({}, "");
  }

 private:
  struct Group {
    std::string name;
    analysis::Statistics statistics;
    std::optional<analysis::Timelines> timelines;
  };
  // By rank, and then for a process without one by its id.
  using Key = std::pair<uint32_t, uint32_t>;

  bool isAskedFor(std::string_view id) const {
    return std::ranges::count(options_.reports, id) != 0;
  }
  bool isWanted(std::string_view id) const { return options_.reports.empty() || isAskedFor(id); }

  Group& groupAt(Key key, std::string name) {
    const auto [entry, isNew] = groups_.try_emplace(key);
    entry->second.name = std::move(name);
    if (isNew && isAskedFor("nvtx-gpu")) entry->second.timelines.emplace(true);
    return entry->second;
  }

  void enter(const trace::Process& process) {
    process_ = &process;
    if (!options_.isByRank) {
      group_ = &groupAt({}, "");
    } else if (process.rank) {
      group_ = &groupAt({process.rank->index, 0}, formatted("rank {}", process.rank->index));
    } else {
      group_ = &groupAt({UINT32_MAX, process.id}, formatted("{} {}", process.name, process.pid));
    }
    if (filter_.range() != nullptr && seen_.insert(process.id).second)
      group_->statistics.limitIdleTime(process.id, filter_.range()->busyTimesOf(process));
  }

  const StatsOptions& options_;
  const Filter& filter_;
  std::map<Key, Group> groups_;
  std::set<uint32_t> seen_;
  const trace::Process* process_ = nullptr;
  Group* group_ = nullptr;
  bool hasRecords_ = false;
};

}  // namespace

int printStats(const ConvertOptions& files, const StatsOptions& options) {
  checkIsNoInput(files);
  OutputFile file(files.output.empty() ? "-" : files.output, files.overwrite);
  const Filter filter(options.selection, files.traces);
  Tabulator tabulator(options, filter);
  analysis::Diagnostics diagnostics;
  analysis::LastStates states;
  const auto problems = readTraces(files.traces, [&](const auto& process, const auto& event) {
    tabulator.add(process, event);
    diagnostics.add(process, event);
    states.add(process, event);
  });
  if (!options.selection.isAll() && !tabulator.hasRecords())
    throw std::runtime_error("the options leave nothing of the traces");
  tabulator.ensureGroup();
  const std::optional<analysis::Verdict> verdict = analysis::Verdict::of(states.list());
  const std::string verdictText = verdict ? verdict->text(false) : "";
  std::vector<analysis::Table> tables = tabulator.tables();
  const bool isCsv = files.hasFormat("csv");
  if (files.hasFormat("json")) {
    file.write(analysis::tablesAsJson(verdict, tables, tabulator.gauges(), diagnostics.list()));
  } else if (isCsv) {
    file.write(analysis::tablesAsCsv(tables));
  } else {
    file.write(verdictText + analysis::tablesAsText(std::move(tables), false) +
               analysis::gaugesAsText(tabulator.gauges(), false) + diagnostics.text());
  }
  file.commit();
  // CSV has no place for these, so they go to standard error. The diagnostics include the problems.
  if (isCsv) std::fputs(verdictText.c_str(), stderr);
  if (isCsv && !diagnostics.list().empty()) {
    std::fputs(diagnostics.text().c_str(), stderr);
    return statusAfter(problems);
  }
  return reportProblems(problems);
}

}  // namespace tracecup::cli
