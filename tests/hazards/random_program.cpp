#include "random_program.h"

namespace random_program {
namespace {

using support::check;

// Does one operation.
struct Actor {
  void act(Verb verb) {
    note(cuCtxSetCurrent(gpu.context));
    switch (verb) {
      case Verb::kLaunch:
        for (int i = 0; i <= size % 24; ++i) launch(stream, 1);
        return add(kKernels, size % 24 + 1);
      case Verb::kBadLaunch:
        return launch(stream, 2048);
      case Verb::kFill:
        note(cuMemsetD32Async(place.memory, size, 1, stream));
        return add(CUPTI_ACTIVITY_KIND_MEMSET, 1);
      case Verb::kCopy:
        note(cuMemcpyDtoDAsync(place.memory + 4, place.memory, 4, stream));
        return add(CUPTI_ACTIVITY_KIND_MEMCPY, 1);
      case Verb::kReadBack:
        return readBack();
      case Verb::kCapture:
        return capture();
      case Verb::kReplay:
        return replay();
      case Verb::kDisableNode:
        return switchFirstNode();
      case Verb::kWaitForOtherStream:
        note(cuEventRecord(place.event, stream));
        return note(cuStreamWaitEvent(place.own, place.event, 0));
      case Verb::kSynchronize:
        return synchronize();
      case Verb::kReplaceStream:
        note(cuStreamDestroy(place.own));
        return note(cuStreamCreate(&place.own, CU_STREAM_NON_BLOCKING));
      default:
        cuptiActivityFlushAll(verb == Verb::kForcedFlush ? CUPTI_ACTIVITY_FLAG_FLUSH_FORCED : 0);
    }
  }

  void add(CUpti_ActivityKind kind, uint64_t count) const { counts[kind] += count; }

  void note(CUresult result) const {
    seen.push_back(result);
    add(CUPTI_ACTIVITY_KIND_DRIVER, 1);
  }

  void launch(CUstream on, unsigned block) const {
    uint32_t count = 1;
    std::array<void*, 2> arguments{&place.memory, &count};
    note(cuLaunchKernel(gpu.incrementKernel, 1, 1, 1, block, 1, 1, 0, on, arguments.data(), {}));
  }

  void readBack() const {
    std::array<uint32_t, 2> values{};
    note(cuMemcpyDtoH(values.data(), place.memory, sizeof values));
    seen.insert(seen.end(), values.begin(), values.end());
    add(CUPTI_ACTIVITY_KIND_MEMCPY, 1);
  }

  // In global mode, which any careless call on any thread would end.
  void capture() const {
    if (place.graph != nullptr) note(cuGraphDestroy(place.graph));
    if (place.executable != nullptr) note(cuGraphExecDestroy(place.executable));
    place.kernelsInGraph = size % 6 + 1;
    place.firstNodeIsDisabled = false;
    note(cuStreamBeginCapture(place.own, CU_STREAM_CAPTURE_MODE_GLOBAL));
    for (uint64_t i = 0; i < place.kernelsInGraph; ++i) launch(place.own, 1);
    if (size % 2 == 0) cuptiActivityFlushAll(0);
    note(cuMemsetD32Async(place.memory + 4, size, 1, place.own));
    note(cuStreamEndCapture(place.own, &place.graph));
    note(cuGraphInstantiateWithFlags(&place.executable, place.graph, 0));
  }

  void replay() const {
    if (place.executable == nullptr) capture();
    note(cuGraphLaunch(place.executable, stream));
    add(kKernels, place.kernelsInGraph - (place.firstNodeIsDisabled ? 1 : 0));
    add(CUPTI_ACTIVITY_KIND_MEMSET, 1);
  }

  void switchFirstNode() const {
    if (place.executable == nullptr) capture();
    CUgraphNode first = nullptr;
    size_t count = 1;
    place.firstNodeIsDisabled = !place.firstNodeIsDisabled;
    note(cuGraphGetNodes(place.graph, &first, &count));
    note(cuGraphNodeSetEnabled(place.executable, first, place.firstNodeIsDisabled ? 0 : 1));
  }

  void synchronize() const {
    CUstreamCaptureMode mode = CU_STREAM_CAPTURE_MODE_RELAXED;
    note(cuThreadExchangeStreamCaptureMode(&mode));
    seen.push_back(mode);
    note(size % 2 == 0 ? cuStreamSynchronize(stream) : cuCtxSynchronize());
    note(cuThreadExchangeStreamCaptureMode(&mode));
  }

  const support::Workspace& gpu;
  Place& place;
  CUstream stream;
  uint8_t size;
  std::vector<uint32_t>& seen;
  Counts& counts;
};

}  // namespace

Machine::Machine() {
  for (auto& ofThread : places_) {
    for (size_t context = 0; context < kContexts; ++context) {
      Place& place = ofThread.at(context);
      check(cuCtxSetCurrent(contexts_.at(context).context));
      check(cuStreamCreate(&place.own, CU_STREAM_NON_BLOCKING));
      check(cuEventCreate(&place.event, CU_EVENT_DISABLE_TIMING));
      check(cuMemAlloc(&place.memory, 8));
      check(cuMemsetD32(place.memory, 0, 2));
    }
  }
}

// Work may still be running.
Machine::~Machine() {
  for (size_t device = 0; device < kContexts; ++device)
    cuDevicePrimaryCtxRelease(static_cast<CUdevice>(device));
}

Counts Machine::run(const std::vector<Operation>& operations) {
  std::array<Counts, kThreads> counts;
  onThreads(kThreads, [&](size_t thread) {
    for (const Operation& operation : operations) {
      if (operation.thread % kThreads != thread) continue;
      const support::Workspace& gpu = contexts_.at(operation.context % kContexts);
      Place& place = places_.at(thread).at(operation.context % kContexts);
      const std::array streams{place.own, gpu.stream, CU_STREAM_LEGACY, CU_STREAM_PER_THREAD};
      Actor actor{gpu,
                  place,
                  streams.at(operation.stream % streams.size()),
                  operation.size,
                  seen.at(thread),
                  counts.at(thread)};
      actor.act(static_cast<Verb>(operation.verb % static_cast<int>(Verb::kCount)));
    }
  });
  Counts total;
  for (const Counts& ofThread : counts) {
    for (const auto& [kind, count] : ofThread) total[kind] += count;
  }
  return total;
}

}  // namespace random_program
