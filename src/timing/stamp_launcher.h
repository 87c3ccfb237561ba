// The two stamp timers, for the kernels of one stream.
#pragma once

#include <bit>
#include <deque>
#include <mutex>
#include <utility>

#include "base/clock.h"
#include "driver/handles.h"
#include "timing/own_kernels.h"
#include "timing/stamp_ring.h"

namespace tracecup::timing {

// For one thread at a time, with the context current. A null pair means that nothing was launched.
class StampLauncher {
 public:
  // A whole number of ticks, whether the GPU's clock steps by 32 ns or by 1,024.
  static constexpr Nanoseconds kReferenceSpan = 1024;

  // Throws driver::Error.
  explicit StampLauncher(OwnKernels& kernels);

  // Launches a stamp, the kernel and a stamp as one graph, which costs the host no more than the
  // kernel alone.
  StampPair* enclose(const CUDA_KERNEL_NODE_PARAMS& kernel, CUstream stream);

  // The same, and never with a reference.
  StampPair* encloseAlone(const CUDA_KERNEL_NODE_PARAMS& kernel, CUstream stream);

  // Launches a stamp that waits for the stream's last kernel. It costs the host a whole launch,
  // but the GPU half of what any other marker does.
  StampPair* follow(CUstream stream);

  // References come often at first, and then seldom. One that is enclosed goes in front of a
  // kernel, so that it finds the GPU as that kernel would have.
  StampPair* takeEnclosedReference() { return std::exchange(enclosedReference_, nullptr); }
  bool hasEnclosedReference() const { return enclosedReference_ != nullptr || warmUp_ != nullptr; }
  // Call after each followed kernel.
  bool isFollowedReferenceDue() { return isReferenceDue(++followedCount_); }
  [[gnu::cold, gnu::noinline]] StampPair* followReference(CUstream stream);

  // Whether the GPU is so far behind that the host has time to spare.
  bool isBacklogged() const {
    const StampPair* oldest = recent_[launches_ % kBacklog];
    return oldest != nullptr && oldest->isAwaited();
  }

  bool isDrained();

 private:
  // Programs that the host holds back still get some kernels ahead now and then.
  static constexpr size_t kBacklog = 32;
  static constexpr size_t kReferencePeriod = 128;

  static bool isReferenceDue(size_t count) {
    return count % kReferencePeriod == 0 ||
           (count < kReferencePeriod && std::has_single_bit(count));
  }

  [[gnu::cold, gnu::noinline]] void buildGraph(CUstream stream);
  [[gnu::cold, gnu::noinline]] void encloseReference(CUstream stream);
  void releaseWarmUp();
  StampPair* settle(StampRing& ring, StampPair* pair, CUresult launched);

  OwnKernels& kernels_;
  StampRing enclosed_;
  StampRing followed_;
  // The graph's stamps find their place by a count on the device, so they need no update.
  Arena::Block state_;
  bool stateIsZeroed_ = false;
  // Never read. It is written since the program's kernels write too, which delays their ends.
  Arena::Block referenceSpan_;
  uint64_t* referenceOutput_ = referenceSpan_.words();
  Nanoseconds referenceLength_ = kReferenceSpan;
  std::array<void*, 2> referenceArguments_{&referenceOutput_, &referenceLength_};
  StampPair* enclosedReference_ = nullptr;
  StampPair* warmUp_ = nullptr;

  driver::OwnGraph graph_;
  driver::OwnExecutable executable_;
  CUgraphNode kernelNode_ = nullptr;
  uint64_t handleEpoch_ = 0;

  std::array<const StampPair*, kBacklog> recent_{};
  size_t launches_ = 0;
  size_t enclosedCount_ = 0;
  size_t followedCount_ = 0;
};

// A context's launchers. They outlive their streams, because stamps are read later.
class StampLaunchers {
 public:
  static constexpr size_t kMostStreams = 64;

  // Null if none can be had, and then events time the stream.
  StampLauncher* take(OwnKernels& kernels);
  void giveBack(StampLauncher* launcher);

  // For stamps that nobody will read. The GPU may still write them, so they cannot be released yet.
  void abandon(StampPair* pair);
  // Call only while the context is open.
  void releaseAbandoned();

 private:
  std::mutex mutex_;
  std::deque<StampLauncher> all_;
  std::vector<StampLauncher*> spare_;
  std::vector<StampPair*> abandoned_;
};

}  // namespace tracecup::timing
