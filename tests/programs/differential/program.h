// A random program of stream operations, which a seed decides.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace tracecup::differential {

inline constexpr size_t kMostStreams = 40;
inline constexpr size_t kLargestTransfer = size_t{64} << 20U;

enum class Kind {
  kGate,  // Holds every stream until the whole program is queued.
  kPlain,
  kCluster,
  kDependent,
  kFillThreads,
  kFillRegisters,
  kFillShared,
  kMeet,   // One block, which waits for kernels on other streams.
  kSplit,  // Two of these share out the SMs, and wait for each other.
  kUpload,
  kDownload,
  kDeviceCopy,
  kMemset,
};

inline bool isKernel(Kind kind) { return kind < Kind::kUpload; }
inline bool meets(Kind kind) { return kind == Kind::kMeet || kind == Kind::kSplit; }
inline bool fills(Kind kind) { return kind >= Kind::kFillThreads && kind <= Kind::kFillShared; }

struct Operation {
  Kind kind = Kind::kPlain;
  size_t stream = 0;
  // The earliest time of its call, from the program's start.
  uint64_t due = 0;
  // By index: the one before it on its stream, and one whose event it waits for.
  std::optional<size_t> previous;
  std::optional<size_t> awaited;
  bool isAwaited = false;

  uint32_t blocks = 1;
  uint32_t threads = 32;
  uint32_t sharedBytes = 0;
  uint32_t clusterSize = 1;
  uint64_t nanoseconds = 0;
  bool triggers = false;
  size_t meeting = 0;
  uint32_t quorum = 0;

  size_t bytes = 0;
  bool isPageable = false;

  // In a graph. It follows these too, since an edge to or from a child graph is one for all in it.
  std::vector<size_t> alsoAfter;
  bool isDisabled = false;
};

inline bool timesItself(const Operation& operation) {
  return isKernel(operation.kind) && !operation.isDisabled;
}

enum class Pace {
  kQueued,  // Behind a gate.
  kPaced,   // By a timetable.
  kRushed,  // As fast as the host can.
};

// The operations from `begin` up to `end`.
struct Range {
  bool has(size_t index) const { return begin <= index && index < end; }

  size_t begin = 0;
  size_t end = 0;
};

// How the operations, but for the gate, make a graph. Their streams are its branches.
struct GraphPlan {
  enum class Frame { kNone, kMemory, kIfBody };
  // How an executable with placeholders for kernels gets the real ones.
  enum class Update { kNone, kWhole, kNodes };
  // What happens while tracing, besides the launches.
  enum class Traced { kNothing, kEdits, kInstantiation };

  Frame frame = Frame::kNone;
  Update update = Update::kNone;
  Traced traced = Traced::kNothing;
  // An outer one comes before those in it.
  std::vector<Range> children;
};

struct Program {
  uint32_t seed = 0;
  Pace pace = Pace::kQueued;
  bool startsCold = false;
  bool usesTimingEvents = false;
  // For each stream, whether it has a high priority.
  std::vector<bool> urgent;
  std::vector<Operation> operations;
  std::optional<GraphPlan> graph;
};

struct Device {
  uint32_t sms = 0;
  uint32_t threadsPerSm = 0;
  uint32_t sharedBytesPerBlock = 0;
  // Of kHeavyThreads threads, of the kernel with many registers.
  uint32_t heavyBlocksPerSm = 0;
  bool hasHopperLaunches = false;
};
inline constexpr uint32_t kHeavyThreads = 256;

// One for a graph has few streams, as the driver runs only so many branches at once.
Program generate(uint32_t seed, const Device& device, bool isForGraph = false);

const char* nameOf(Kind kind);
std::string describe(const Program& program);
std::string describe(const Operation& operation);

}  // namespace tracecup::differential
