#include "account.h"
#include "bench/native/checkpoint_library.h"
#include "support/memories.h"

namespace conformance {
namespace {

using tracecup::bench::CheckpointLibrary;
using tracecup::bench::CUpti_Checkpoint;

CUpti_Checkpoint handleFor(CUcontext context) { return {CUpti_Checkpoint_STRUCT_SIZE, context}; }

void checkpoint() {
  const CheckpointLibrary library;
  const support::Workspace w;
  const auto memories = support::memoryOfEachKind();
  const auto restores = [&](size_t reserveDevice, size_t reserveHost, uint8_t optimizations) {
    CUpti_Checkpoint handle{
        CUpti_Checkpoint_STRUCT_SIZE, w.context, reserveDevice, reserveHost, 0, optimizations};
    for (const auto& [kind, memory] : memories) memory.fill(1);
    if (const CUptiResult result = library.save(&handle)) return result;
    for (const auto& [kind, memory] : memories) memory.fill(2);
    const CUptiResult result = library.restore(&handle);
    for (const auto& [kind, memory] : memories) {
      if (!memory.holds(1)) note("not restored: " + kind);
    }
    REQUIRE(library.free(&handle));
    return result;
  };
  STEP(restores(0, 0, 0));
  STEP(restores(0, 0, 1));
  STEP(restores(SIZE_MAX, 0, 0));
  STEP(restores(SIZE_MAX, 0, 1));
  size_t free = 0;
  size_t total = 0;
  REQUIRE(cuMemGetInfo(&free, &total));
  STEP(restores((free >> 20U) - 3, 0, 1));
  STEP(restores(SIZE_MAX, SIZE_MAX, 0));
}

void checkpointUses() {
  const CheckpointLibrary library;
  support::Workspace w;
  const support::Memory memory = support::deviceMemory(5 << 20);
  CUpti_Checkpoint first = handleFor(w.context);
  CUpti_Checkpoint second = handleFor(w.context);
  second.allowOverwrite = 1;
  const auto save = [&](CUpti_Checkpoint& handle, uint32_t seed) {
    memory.fill(seed);
    return library.save(&handle);
  };
  const auto restoreAndFindSeed = [&](CUpti_Checkpoint& handle) {
    REQUIRE(library.restore(&handle));
    uint32_t seed = 4;
    while (seed > 0 && !memory.holds(seed)) --seed;
    return seed;
  };
  STEP(save(first, 1));
  STEP(save(second, 2));
  STEP(restoreAndFindSeed(first));
  STEP(restoreAndFindSeed(second));
  STEP(save(first, 3));
  STEP(save(second, 4));
  STEP(restoreAndFindSeed(first));
  STEP(restoreAndFindSeed(second));

  CUpti_Checkpoint replay = handleFor(w.context);
  replay.optimizations = 1;
  CUpti_SubscriberHandle subscriber = watchDomains({});
  REQUIRE(cuptiEnableCallback(1, subscriber, CUPTI_CB_DOMAIN_DRIVER_API,
                              CUPTI_DRIVER_TRACE_CBID_cuLaunchKernel));
  onApiCallback = [&](const CUpti_CallbackData& call) {
    if (call.callbackSite != CUPTI_API_ENTER) return;
    note(
        std::to_string(replay.pPriv == nullptr ? library.save(&replay) : library.restore(&replay)));
  };
  REQUIRE(cuMemsetD32(w.device, 10, 1));
  const auto incrementFromCheckpoint = [&] {
    uint32_t value = 0;
    REQUIRE(
        cuLaunchKernel(w.incrementKernel, 1, 1, 1, 1, 1, 1, 0, w.stream, w.arguments(), nullptr));
    REQUIRE(cuMemcpyDtoH(&value, w.device, sizeof value));
    return value;
  };
  for (int pass = 0; pass < 3; ++pass) STEP(incrementFromCheckpoint());
}

void checkpointCodes() {
  const CheckpointLibrary library;
  const support::Workspace w;
  CUpti_Checkpoint handle = handleFor(w.context);
  CUpti_Checkpoint unsized{0, w.context};
  CUpti_Checkpoint current = handleFor(nullptr);
  STEP(library.save(&unsized));
  STEP(library.save(&handle));
  STEP(library.free(&handle));
  STEP(handle.pPriv == nullptr);
  STEP(library.save(&handle));
  STEP(library.free(&handle));
  STEP(library.free(&handle));
  STEP(library.restore(&handle));
  STEP(library.save(&current));
  STEP(library.save(nullptr));
  STEP(library.restore(nullptr));
  STEP(library.free(nullptr));
}

const Scenario kCheckpoint("checkpoint", checkpoint);
const Scenario kCheckpointUses("checkpoint_uses", checkpointUses);
const Scenario kCheckpointCodes("checkpoint_codes", checkpointCodes);

}  // namespace
}  // namespace conformance
