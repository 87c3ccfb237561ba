#include "timing/stamp_launcher.h"

#include "base/diagnostics.h"
#include "base/format.h"
#include "driver/scopes.h"
#include "model/context.h"

namespace tracecup::timing {
namespace {

void explain(const driver::Error& error) {
  warn(
      formatted("the stamp timer could not be set up ({}), so events time some kernels, at a "
                "higher cost",
                error.what()));
}

}  // namespace

StampLauncher::StampLauncher(OwnKernels& kernels)
    : kernels_(kernels),
      enclosed_(kernels.pinnedMemory),
      followed_(kernels.pinnedMemory),
      state_(kernels.deviceMemory, 2),
      referenceSpan_(kernels.deviceMemory, 2) {}

void StampLauncher::buildGraph(CUstream stream) try {
  const driver::RelaxedCapture relaxed;
  executable_.reset();
  graph_ = driver::createGraph();
  uint64_t* state = state_.words();
  uint64_t* ring = enclosed_.words();
  uint64_t mask = StampRing::kPairs - 1;
  std::array<void*, 3> arguments{&state, &ring, &mask};
  CUgraphNode start = addKernel(graph_.get(), oneBlock(kernels_.stampStart, arguments.data()));
  // It only holds the place of the program's kernel.
  kernelNode_ = addKernel(graph_.get(), oneBlock(kernels_.stampStart, arguments.data()));
  CUgraphNode end = addKernel(graph_.get(), oneBlock(kernels_.stampEnd, arguments.data()));
  // With plain edges, what it takes to start a kernel on a cold GPU would be timed twice.
  addEdge(graph_.get(), start, kernelNode_, Edge::kAfterRelease);
  addEdge(graph_.get(), kernelNode_, end, Edge::kAfterStart);
  driver::OwnExecutable executable = driver::instantiate(graph_.get());
  // Just ahead of a stamp, which shows that it has run before another stream gets this launcher.
  if (!stateIsZeroed_) {
    driver::check(driver::cuMemsetD8Async(reinterpret_cast<CUdeviceptr>(state), 0,
                                          2 * sizeof *state, stream));
    stateIsZeroed_ = true;
  }
  executable_ = std::move(executable);
} catch (const driver::Error& error) {
  explain(error);
}

StampPair* StampLauncher::enclose(const CUDA_KERNEL_NODE_PARAMS& kernel, CUstream stream) {
  releaseWarmUp();
  if (isReferenceDue(++enclosedCount_) && !hasEnclosedReference()) encloseReference(stream);
  return encloseAlone(kernel, stream);
}

// A kernel that has not just run reads 0.2 us longer, which is its own time and not the stamps'.
void StampLauncher::encloseReference(CUstream stream) {
  const CUDA_KERNEL_NODE_PARAMS reference = oneBlock(kernels_.spin, referenceArguments_.data());
  warmUp_ = encloseAlone(reference, stream);
  if (warmUp_ != nullptr) enclosedReference_ = encloseAlone(reference, stream);
}

void StampLauncher::releaseWarmUp() {
  if (warmUp_ != nullptr && !warmUp_->isAwaited()) std::exchange(warmUp_, nullptr)->release();
}

bool StampLauncher::isDrained() {
  releaseWarmUp();
  return enclosed_.isDrained() && followed_.isDrained();
}

StampPair* StampLauncher::encloseAlone(const CUDA_KERNEL_NODE_PARAMS& kernel, CUstream stream) {
  // The graph still names the last kernel, whose module may have been unloaded.
  if (const uint64_t epoch = model::handleEpoch; epoch != handleEpoch_) {
    handleEpoch_ = epoch;
    buildGraph(stream);
  }
  StampPair* pair = executable_ ? enclosed_.take() : nullptr;
  if (pair == nullptr) return nullptr;
  // The two times may arrive apart. Relaxed: as in take().
  pair->start.store(StampPair::kAwaited, std::memory_order_relaxed);
  // This refuses what a launch would, and the caller's launch then gives the program its error.
  CUresult result = driver::cuGraphExecKernelNodeSetParams(executable_.get(), kernelNode_, &kernel);
  if (result == CUDA_SUCCESS) result = driver::cuGraphLaunch(executable_.get(), stream);
  return settle(enclosed_, pair, result);
}

StampPair* StampLauncher::follow(CUstream stream) {
  StampPair* pair = followed_.take();
  if (pair == nullptr) return nullptr;
  void* word = &pair->end;
  void* argument = &word;
  CUlaunchAttribute early{CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION, {}, {}};
  early.value.programmaticStreamSerializationAllowed = 1;
  const CUlaunchConfig config{1, 1, 1, 1, 1, 1, 0, stream, &early, 1};
  return settle(followed_, pair,
                driver::cuLaunchKernelEx(&config, kernels_.stamp, &argument, nullptr));
}

StampPair* StampLauncher::followReference(CUstream stream) {
  const CUresult launched = driver::cuLaunchKernel(kernels_.spin, 1, 1, 1, 1, 1, 1, 0, stream,
                                                   referenceArguments_.data(), nullptr);
  return launched == CUDA_SUCCESS ? follow(stream) : nullptr;
}

StampPair* StampLauncher::settle(StampRing& ring, StampPair* pair, CUresult launched) {
  if (launched != CUDA_SUCCESS) {
    ring.putBack();
    return nullptr;
  }
  recent_[launches_++ % kBacklog] = pair;
  return pair;
}

StampLauncher* StampLaunchers::take(OwnKernels& kernels) try {
  const std::lock_guard lock(mutex_);
  // Launches of one executable are serialised, so the last stream's must have ended.
  const auto drained = std::find_if(spare_.begin(), spare_.end(),
                                    [](StampLauncher* each) { return each->isDrained(); });
  if (drained != spare_.end()) {
    StampLauncher* launcher = *drained;
    spare_.erase(drained);
    return launcher;
  }
  if (all_.size() == kMostStreams) return nullptr;
  const driver::RelaxedCapture relaxed;
  return &all_.emplace_back(kernels);
} catch (const driver::Error& error) {
  explain(error);
  return nullptr;
}

void StampLaunchers::giveBack(StampLauncher* launcher) {
  if (launcher == nullptr) return;
  const std::lock_guard lock(mutex_);
  spare_.push_back(launcher);
}

void StampLaunchers::abandon(StampPair* pair) {
  if (pair == nullptr) return;
  const std::lock_guard lock(mutex_);
  abandoned_.push_back(pair);
}

void StampLaunchers::releaseAbandoned() {
  // Its holder may be allocating in the driver, and the next pass will do.
  const std::unique_lock lock(mutex_, std::try_to_lock);
  if (!lock) return;
  std::erase_if(abandoned_, [](StampPair* pair) {
    if (pair->isAwaited()) return false;
    pair->release();
    return true;
  });
}

}  // namespace tracecup::timing
