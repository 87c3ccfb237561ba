// The events of a trace, as every writer, analysis and exporter sees them. A name is only for
// people to read: whatever code needs to know is a field. fields.h says how fields are stored.
#pragma once

#include <array>
#include <bit>
#include <cstdint>
#include <optional>
#include <string_view>
#include <variant>

namespace tracecup::trace {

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
  // A number of calls of one function, which are not listed.
  kCountedCalls,
  // A report of how far the GPUs have got. The unfinished work that follows it belongs to it.
  kProgress,
  kUnfinished,
  // Defines a stack: its innermost frame, and the stack of its caller. It precedes its first use.
  kFrame,
  // A time in which every sample of a thread showed one stack.
  kSample,
  // A blocking call of the C library.
  kOsCall,
  // An allocation or a release.
  kMemory,
  // A new value of something that is measured on a GPU.
  kCounter,
  kLifecycle,
};
inline constexpr size_t kCategoryCount = static_cast<size_t>(Category::kLifecycle) + 1;

// The fields that are plain numbers.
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
  kElapsed,
  kNodeElapsed,
  kBehind,
  kCollectives,
  kSignal,
  kStack,
  kCaller,
  kLine,
  kAddress,
  kCommunicator,
  kSequence,
  kTotal,
};
inline constexpr size_t kNumberCount = static_cast<size_t>(Number::kTotal) + 1;

// The numbers that an event has, without allocation. One that is not set reads as 0.
class Numbers {
 public:
  void set(Number key, uint64_t value) {
    present_ |= uint64_t{1} << static_cast<size_t>(key);
    values_[static_cast<size_t>(key)] = value;
  }
  void erase(Number key) {
    present_ &= ~(uint64_t{1} << static_cast<size_t>(key));
    values_[static_cast<size_t>(key)] = 0;
  }
  void clear() {
    forEach([this](Number key, uint64_t /*value*/) { erase(key); });
  }
  bool has(Number key) const { return (present_ >> static_cast<size_t>(key) & 1U) != 0; }
  uint64_t operator[](Number key) const { return values_[static_cast<size_t>(key)]; }

  // Calls visit(key, value) for each number that is set.
  template <typename Visit>
  void forEach(Visit visit) const {
    for (uint64_t rest = present_; rest != 0; rest &= rest - 1) {
      const auto index = static_cast<size_t>(std::countr_zero(rest));
      visit(static_cast<Number>(index), values_[index]);
    }
  }

 private:
  static_assert(kNumberCount <= 64);
  uint64_t present_ = 0;
  std::array<uint64_t, kNumberCount> values_{};
};

// The next three have the values of CUPTI's enums.
enum class CopyDirection : uint8_t {
  kUnknown,
  kHostToDevice,
  kDeviceToHost,
  kHostToArray,
  kArrayToHost,
  kArrayToArray,
  kArrayToDevice,
  kDeviceToArray,
  kDeviceToDevice,
  kHostToHost,
  kPeerToPeer,
};
enum class MemoryKind : uint8_t {
  kUnknown,
  kPageable,
  kPinned,
  kDevice,
  kArray,
  kManaged,
  kDeviceVariable,
  kManagedVariable,
};
enum class WaitKind : uint8_t { kUnknown, kEvent, kStreamForEvent, kStream, kContext };

// Why GPU times are an estimate. Apart from kUnknown, it has the values of TracecupDoubt.
enum class DoubtKind : uint8_t { kUnknown, kUnwatched, kCrowded, kOverlap, kStaging, kShared };

// The values of TracecupWorkState.
enum class WorkState : uint8_t {
  kUnknown,
  kRunning,
  kWaiting,
  kQueued,
  kFaulted,
  kMayHaveFaulted,
  kAbandoned
};

// Unfinished work that has lasted for this many nanoseconds may be stuck.
inline constexpr uint64_t kShortestStall = 100'000'000;

// Why a process's recording ended.
enum class Ending : uint8_t { kUnknown, kExit, kImmediateExit, kExec, kSignal, kStop };

// The values of TracecupFrameKind.
enum class FrameKind : uint8_t { kPython, kNative, kLibrary };

enum class MemoryOperation : uint8_t { kAllocation, kRelease };

enum class Counter : uint8_t {
  kMemoryInUse,
  kSmClock,
  kMemoryClock,
  kPower,
  kPowerLimit,
  kTemperature,
  // 1 while the clocks are held down by heat or power.
  kThrottled,
};

enum class RangeStyle : uint8_t { kPushPop, kStartEnd };

// An error means that records are missing, a warning that some may be or are inexact, and a note
// that what was recorded is not affected.
enum class DiagnosticLevel : uint8_t { kError, kWarning, kNote };

// The points in the life of a trace, of a process's recording and of a capture range.
enum class Mark : uint8_t {
  kTraceBegan,
  kRecordingBegan,
  kRecordingEnded,
  kCaptureBegan,
  kCaptureEnded,
  // The last capture's records are all written, so killing the process now loses nothing.
  kCaptureComplete,
  // A watched process has forgotten what came before this.
  kHistoryBegan,
  // It follows a report that the keeper has asked for, and is in no file.
  kAnswered,
};

// Of a kernel's grid or block.
struct Dimensions {
  int32_t x = 0;
  int32_t y = 0;
  int32_t z = 0;

  bool operator==(const Dimensions&) const = default;
};

// The value that a program attaches to an NVTX event.
using Payload = std::variant<uint64_t, int64_t, double>;

// A long NVTX range is stored in two parts, so that a killed process shows where it was.
enum class Part : uint8_t { kWhole, kBeginning, kEnd };

// A slice of time, or an instant if `end` is 0. Times are wall-clock nanoseconds. A field that does
// not apply is empty.
struct Event {
  Category category = Category::kLifecycle;
  std::string_view name;
  uint64_t start = 0;
  uint64_t end = 0;
  Part part = Part::kWhole;
  Numbers numbers;

  // Kernels. The symbol is empty if it equals the name.
  std::optional<Dimensions> grid;
  std::optional<Dimensions> block;
  std::string_view symbol;
  // Copies. A memset has only the destination.
  std::optional<CopyDirection> direction;
  std::optional<MemoryKind> sourceMemory;
  std::optional<MemoryKind> destinationMemory;
  // All GPU work.
  std::optional<DoubtKind> doubt;
  // Unfinished work. The ranges are the outermost and the innermost around its call.
  std::optional<WorkState> state;
  std::string_view outerRange;
  std::string_view innerRange;
  std::string_view error;
  // Calls. One that submits work is a launch, a copy or a memset.
  bool submitsWork = false;
  std::optional<WaitKind> wait;
  // Whatever has a stack: its innermost frame in the user's own code, such as
  // "/job/train.py:12 in step: loss.item()".
  std::string_view site;
  // For GPU work, the library's call that submitted it, such as "cuDNN:cudnnBackendExecute".
  std::string_view libraryCall;

  // Frames, whose name is the function's. A native one has an address in a module, and has the rest
  // once it has been named. `code` is the text of its line.
  std::optional<FrameKind> frameKind;
  std::string_view file;
  std::string_view code;
  std::string_view module;
  // The module's size and time of change.
  std::string_view moduleVersion;

  // Memory events. What is allocated or released is `destinationMemory`.
  std::optional<MemoryOperation> operation;
  std::optional<Counter> counter;

  // NVTX.
  std::string_view domain;
  // Set for the range around a call of a library such as cuDNN.
  std::string_view library;
  std::optional<RangeStyle> style;
  std::optional<Payload> payload;
  // Structured payloads, as a JSON object.
  std::string_view data;
  // Devices.
  std::string_view uuid;
  // Diagnostics, whose name is the message.
  std::optional<DiagnosticLevel> level;
  std::string_view diagnosticId;
  // Lifecycle events.
  std::optional<Mark> mark;
  std::optional<Ending> ending;

  bool isGpuWork() const { return category <= Category::kMemset; }
  bool isCall() const { return category == Category::kRuntime || category == Category::kDriver; }

  // The id of the arrow that a viewer draws from a call to its GPU work, or 0 for none.
  uint64_t flowId(uint32_t processId) const {
    const auto correlation = static_cast<uint32_t>(numbers[Number::kCorrelation]);
    if (correlation == 0 || !(isGpuWork() || submitsWork)) return 0;
    return uint64_t{processId} << 32U | correlation;
  }
};

}  // namespace tracecup::trace
