#pragma once

#include <deque>
#include <functional>
#include <map>
#include <span>

#include "analysis/by_name.h"
#include "analysis/intervals.h"
#include "analysis/table.h"
#include "trace/process.h"
#include "trace/stacks.h"

namespace tracecup::analysis {

// Totals by the code that caused them: call sites, whole stacks and libraries' calls.
class SiteTotals {
 public:
  // The times, in order, at which none of a process's GPUs was busy.
  using IdleTimes = std::function<std::vector<Interval>(uint32_t process)>;

  void add(const trace::Process& process, const trace::Event& event);
  // Call it once.
  std::vector<Table> tables(const IdleTimes& idleTimesOf, bool withStacks);

 private:
  struct Sum {
    void add(const trace::Event& event);
    Row row(std::string name, std::string shape = "") const;

    uint64_t count = 0;
    uint64_t untimed = 0;
    uint64_t total = 0;
    uint64_t bytes = 0;
  };
  using Parts = std::map<std::string, Sum, std::less<>>;
  struct Site {
    Parts work;
    Parts calls;
    // Its time is that of the calls.
    Sum allocations;
  };
  struct LibraryCall {
    Sum onHost;
    Parts work;
  };
  struct Sample {
    Interval time;
    const std::string* site;
    uint64_t thread;
  };
  struct OfProcess {
    trace::Stacks stacks;
    std::deque<Sample> samples;
    // When, and by which thread. Those that closely follow another are left out.
    std::deque<std::pair<uint64_t, uint64_t>> submissions;
    std::unordered_map<uint64_t, Sum> workByStack;
    // The calls that have allocated, by correlation id. Their own events come later.
    std::unordered_map<uint64_t, Site*> allocating;
  };

  static Sum& partOf(Parts& parts, std::string_view name);
  void addWork(OfProcess& process, const trace::Event& event);
  static std::map<uint64_t, std::vector<Interval>> byNextSubmitter(
      OfProcess& process, const std::vector<Interval>& idleTimes);
  void addCall(OfProcess& process, const trace::Event& event);
  std::vector<Row> libraryRows();
  std::vector<Row> idleRows(const IdleTimes& idleTimesOf);
  std::vector<Row> stackRows();

  ByName<Site> sites_;
  ByName<LibraryCall> libraryCalls_;
  std::map<uint32_t, OfProcess> processes_;
};

}  // namespace tracecup::analysis
