#pragma once

#include <deque>
#include <map>
#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "trace/event.h"
#include "trace/format.h"
#include "trace/process.h"

namespace tracecup::analysis {

struct Accuracy {
  // How many records are marked with a doubt.
  uint64_t estimates = 0;
  uint64_t largestBound = 0;
};

// Times are in nanoseconds. Events without times count only in `count`, `untimed` and `bytes`.
struct Row {
  std::string name;
  uint64_t count = 0;
  uint64_t untimed = 0;
  uint64_t total = 0;
  double percent = 0;
  uint64_t mean = 0;
  uint64_t median = 0;
  uint64_t least = 0;
  uint64_t most = 0;
  uint64_t deviation = 0;
  uint64_t bytes = 0;
  // A kernel's grid and block.
  std::string shape;
  // If any of the records has an error bound.
  std::optional<Accuracy> accuracy;
  // Then the median, the extremes and the deviation are not known.
  bool hasCountedCalls = false;
};

struct Table {
  std::string_view id;
  std::string_view title;
  std::string_view detailTitle;
  std::vector<Row> rows;
};

inline constexpr std::array<std::string_view, 5> kTableIds{"kernels", "copies", "api", "nvtx",
                                                           "gpu"};

// Medians and idle time are exact, which costs 8 bytes an event and 16 more for GPU work.
class Statistics {
 public:
  void add(const trace::Process& process, const trace::Event& event);
  // In the order of kTableIds. Call it once.
  std::vector<Table> tables();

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
    std::optional<Accuracy> accuracy;
  };
  struct Groups : std::unordered_map<std::string, Group, trace::TextHash, std::equal_to<>> {
    // By the address of a name, which the events of a series share. It saves hashing long names.
    std::array<value_type*, 1021> recent{};
  };

  struct Gpu {
    std::string label;
    std::string host;
    std::deque<std::pair<uint64_t, uint64_t>> work;
  };

  static void addTo(Groups& groups, std::string_view name, const trace::Event& event);
  static Row rowOf(const std::string& name, Group& group);
  static std::vector<Row> rowsOf(Groups& groups);
  Gpu& gpuOf(const trace::Process& process, const trace::Event& event);
  std::vector<Row> gpuRows();

  Groups kernels_;
  Groups copies_;
  Groups calls_;
  Groups ranges_;
  // By host and UUID, since each process numbers the GPUs in its own way.
  std::map<std::pair<std::string, std::string>, Gpu> gpus_;
  std::map<std::pair<uint32_t, uint64_t>, Gpu*> gpuByOrdinal_;
};

}  // namespace tracecup::analysis
