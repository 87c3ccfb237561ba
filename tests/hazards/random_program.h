// Programs as data, for RapidCheck to make up and shrink.
#pragma once

#include "hazards.h"

namespace random_program {

inline constexpr size_t kThreads = 3;
inline constexpr size_t kContexts = 2;

enum class Verb : uint8_t {
  kLaunch,
  kBadLaunch,
  kFill,
  kCopy,
  kReadBack,
  kCapture,
  kReplay,
  kDisableNode,
  kWaitForOtherStream,
  kSynchronize,
  kReplaceStream,
  kFlush,
  kForcedFlush,
  kCount
};

// Each number is taken modulo the count of what it chooses.
struct Operation {
  uint8_t verb;
  uint8_t thread;
  uint8_t context;
  uint8_t stream;
  uint8_t size;
};

// How many calls, kernels, copies and memsets there have been.
using Counts = std::map<CUpti_ActivityKind, uint64_t>;

// The state of one thread in one context.
struct Place {
  CUstream own = nullptr;
  CUevent event = nullptr;
  CUdeviceptr memory = 0;
  CUgraph graph = nullptr;
  CUgraphExec executable = nullptr;
  uint64_t kernelsInGraph = 0;
  bool firstNodeIsDisabled = false;
};

// Two contexts, which end with it. The calls that make and end them are not counted.
class Machine {
 public:
  Machine();
  ~Machine();
  Machine(const Machine&) = delete;
  Machine& operator=(const Machine&) = delete;

  // Each thread does its own operations, all at the same time.
  Counts run(const std::vector<Operation>& operations);

  // Every result code and every value that each thread has seen.
  std::array<std::vector<uint32_t>, kThreads> seen;

 private:
  std::array<support::Workspace, kContexts> contexts_{support::Workspace(0), support::Workspace(1)};
  std::array<std::array<Place, kContexts>, kThreads> places_;
};

}  // namespace random_program
