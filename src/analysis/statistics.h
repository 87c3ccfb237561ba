#pragma once

#include <deque>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <unordered_map>
#include <vector>

#include "analysis/gauges.h"
#include "analysis/recorded_time.h"
#include "analysis/sites.h"
#include "trace/event.h"
#include "trace/format.h"
#include "trace/process.h"

namespace tracecup::analysis {

// Medians and idle time are exact, which costs 8 bytes an event and 16 more for GPU work.
class Statistics {
 public:
  void add(const trace::Process& process, const trace::Event& event);
  // Only then can its GPUs be idle. Otherwise it is whenever the process was recorded.
  void limitIdleTime(uint32_t process, std::vector<Interval> times) {
    idleLimits_[process] = std::move(times);
  }
  // In the order of Report. Call it once.
  std::vector<Table> tables(bool withStacks = false);
  std::vector<Gauge> gauges() const { return gauges_.list(); }

 private:
  struct Group {
    std::vector<uint64_t> durations;
    uint64_t countedCalls = 0;
    uint64_t countedTime = 0;
    uint64_t untimed = 0;
    uint64_t bytes = 0;
    // Of its first kernel.
    std::optional<trace::Dimensions> grid;
    std::optional<trace::Dimensions> block;
    bool hasOneShape = true;
    bool isOfLibrary = false;
    std::optional<Accuracy> accuracy;
  };
  using Groups = ByName<Group>;

  struct Gpu {
    std::string label;
    std::string host;
    // gpuRows() joins those that overlap.
    std::deque<Interval> work;
    std::set<uint32_t> processes;
  };

  static void addTo(Groups& groups, std::string_view name, const trace::Event& event);
  static Row rowOf(const std::string& name, Group& group);
  static std::vector<Row> rowsOf(Groups& groups);
  Gpu& gpuOf(const trace::Process& process, const trace::Event& event);
  std::vector<Interval> recordedTimesOf(uint32_t process) const;
  std::vector<Row> gpuRows();
  std::vector<Interval> idleTimesOf(uint32_t process) const;

  Groups kernels_;
  Groups copies_;
  Groups calls_;
  Groups ranges_;
  Groups osCalls_;
  SiteTotals sites_;
  Gauges gauges_;
  std::map<uint32_t, RecordedTime> recorded_;
  std::map<uint32_t, std::vector<Interval>> idleLimits_;
  // By host and UUID, since each process numbers the GPUs in its own way.
  std::map<std::pair<std::string, std::string>, Gpu> gpus_;
  struct Use {
    Gpu* gpu = nullptr;
    bool hasWork = false;
  };
  std::map<std::pair<uint32_t, uint64_t>, Use> gpuByOrdinal_;
};

}  // namespace tracecup::analysis
