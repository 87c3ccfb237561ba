#pragma once

#include <map>
#include <string>
#include <vector>

#include "trace/event.h"
#include "trace/process.h"

namespace tracecup::analysis {

// One of a GPU's counters, as one process saw it.
struct Gauge {
  std::string gpu;
  trace::Counter counter;
  uint64_t least = 0;
  // Over time.
  double mean = 0;
  uint64_t most = 0;
};

class Gauges {
 public:
  void add(const trace::Process& process, const trace::Event& event);
  std::vector<Gauge> list() const;

 private:
  struct Series {
    void holdUntil(uint64_t time);

    uint64_t least = UINT64_MAX;
    uint64_t most = 0;
    uint64_t value = 0;
    // Empty while nothing is recorded.
    std::optional<uint64_t> since;
    double duration = 0;
    double integral = 0;
  };
  struct OfProcess {
    std::string label;
    // By device and counter.
    std::map<std::pair<uint64_t, trace::Counter>, Series> series;
  };

  std::map<uint32_t, OfProcess> processes_;
};

// For people. It is empty if there are none.
std::string gaugesAsText(const std::vector<Gauge>& gauges, bool brief);

}  // namespace tracecup::analysis
