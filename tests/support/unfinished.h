// What tracecupGetUnfinishedWork says, for tests that tell kernels apart by their grid's width.
#pragma once

#include <thread>

#include "support/fixture.h"

struct UnfinishedKernel {
  int width;
  TracecupWorkState state;
  uint64_t behind;

  bool operator==(const UnfinishedKernel&) const = default;
};
using UnfinishedKernels = std::vector<UnfinishedKernel>;

inline std::ostream& operator<<(std::ostream& out, const UnfinishedKernel& kernel) {
  return out << "width " << kernel.width << ", state " << kernel.state << ", behind "
             << kernel.behind;
}

inline UnfinishedKernels unfinishedKernels(size_t depth) {
  UnfinishedKernels all;
  const auto add = [](void* list, const TracecupUnfinishedWork* work) {
    static_cast<UnfinishedKernels*>(list)->push_back(
        {static_cast<const Kernel*>(work->record)->gridX, work->state, work->behind});
  };
  EXPECT_OK(tracecupFlushQuietly());
  EXPECT_OK(tracecupGetUnfinishedWork(depth, add, &all));
  return all;
}

// It takes the poller and the simulated GPU a moment to get there.
inline void expectUnfinished(size_t depth, const UnfinishedKernels& expected) {
  for (int turn = 0; turn < 10'000 && unfinishedKernels(depth) != expected; ++turn)
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  EXPECT_EQ(unfinishedKernels(depth), expected);
}
