// What a trace holds. docs/trace-format.md says which event has which arguments.
#pragma once

#include <array>
#include <bit>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace tracecup::trace {

// Each enum is followed by the names that are stored for it.
enum class Category : uint8_t {
  kKernel,
  kCopy,
  kMemset,
  kRuntime,
  kDriver,
  kNvtx,
  kOverhead,
  kDevice,
  kName,
  kDiagnostic,
  kMeta,
};
inline constexpr std::array<std::string_view, 11> kCategoryNames{
    "kernel",   "copy",   "memset", "runtime",    "driver",  "nvtx",
    "overhead", "device", "name",   "diagnostic", "tracecup"};

enum class Number : uint8_t {
  kCorrelation,
  kDevice,
  kContext,
  kStream,
  kGraph,
  kGraphNode,
  kRegisters,
  kSharedBytes,
  kDynamicSharedBytes,
  kBytes,
  kValue,
  kSourceDevice,
  kDestinationDevice,
  kResult,
  kEvent,
  kThread,
  kEndThread,
  kRange,
  kColor,
  kNvtxCategory,
  kUnfinished,
  kMultiprocessors,
  kCount,
  kVersion,
  kErrorBound,
};
inline constexpr std::array<std::string_view, 25> kNumberNames{"correlation",
                                                               "device",
                                                               "context",
                                                               "stream",
                                                               "graph",
                                                               "graph_node",
                                                               "registers",
                                                               "shared_bytes",
                                                               "dynamic_shared_bytes",
                                                               "bytes",
                                                               "value",
                                                               "source_device",
                                                               "destination_device",
                                                               "result",
                                                               "event",
                                                               "thread",
                                                               "end_thread",
                                                               "range",
                                                               "color",
                                                               "category",
                                                               "unfinished",
                                                               "multiprocessors",
                                                               "count",
                                                               "format_version",
                                                               "error_ns"};

enum class Text : uint8_t {
  kGrid,
  kBlock,
  kSymbol,
  kWait,
  kDomain,
  kStyle,
  kPayload,
  kUuid,
  kSeverity,
  kDoubt
};
inline constexpr std::array<std::string_view, 10> kTextNames{
    "grid", "block", "symbol", "wait", "domain", "style", "payload", "uuid", "severity", "doubt"};

// A value for some of an enum's keys, without allocation. One that is not set reads as 0 or "".
template <typename Key, typename Value, size_t Size>
class Arguments {
 public:
  void set(Key key, Value value) {
    present_ |= 1U << static_cast<size_t>(key);
    values_[static_cast<size_t>(key)] = value;
  }
  void erase(Key key) {
    present_ &= ~(1U << static_cast<size_t>(key));
    values_[static_cast<size_t>(key)] = {};
  }
  bool has(Key key) const { return (present_ >> static_cast<size_t>(key) & 1U) != 0; }
  Value operator[](Key key) const { return values_[static_cast<size_t>(key)]; }

  // Visits the index and the value of each that is set.
  template <typename Visit>
  void forEach(Visit visit) const {
    for (uint32_t rest = present_; rest != 0; rest &= rest - 1) {
      const auto index = static_cast<size_t>(std::countr_zero(rest));
      visit(index, values_[index]);
    }
  }

 private:
  uint32_t present_ = 0;
  std::array<Value, Size> values_{};
};

// An NVTX range that lasts is stored in two parts, so that a killed process shows where it was.
enum class Part : uint8_t { kWhole, kBeginning, kEnd };

// A slice of time, or an instant if `end` is 0. Times are wall-clock nanoseconds.
struct Event {
  Category category = Category::kMeta;
  std::string_view name;
  uint64_t start = 0;
  uint64_t end = 0;
  Part part = Part::kWhole;
  Arguments<Number, uint64_t, kNumberNames.size()> numbers;
  Arguments<Text, std::string_view, kTextNames.size()> texts;

  bool isGpuWork() const { return category <= Category::kMemset; }
  bool isCall() const { return category == Category::kRuntime || category == Category::kDriver; }
  bool isMark(std::string_view mark) const { return category == Category::kMeta && name == mark; }
  // Whether an arrow leads from it to the GPU work with its correlation id.
  bool submitsWork() const {
    const auto has = [&](std::string_view word) { return name.find(word) != name.npos; };
    return isCall() && (has("Launch") || has("Memcpy") || has("Memset"));
  }
};

// A process's place in a job of mpirun, torchrun or srun.
struct Rank {
  uint32_t index = 0;
  uint32_t count = 0;

  bool operator==(const Rank&) const = default;
};

struct Process {
  // Unique in a merger. It is the pid, unless an earlier process has that.
  uint32_t id = 0;
  uint32_t pid = 0;
  uint64_t began = 0;
  std::string name;
  std::string host;
  std::optional<Rank> rank;

  // For example "python (rank 3 on node7)".
  std::string label() const {
    return rank ? name + " (rank " + std::to_string(rank->index) + " on " + host + ")" : name;
  }
};

}  // namespace tracecup::trace
