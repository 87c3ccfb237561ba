// What the conformance scenarios leave out: limits, refusals and how much is copied.
#include <cupti_checkpoint.h>

#include <cstdlib>

#include "support/fixture.h"
#include "support/memories.h"

namespace {

using namespace NV::Cupti::Checkpoint;

constexpr size_t kMegabyte = size_t{1} << 20U;

class Checkpoint : public testing::Test {
 protected:
  static size_t freeOnDevice() {
    size_t free = 0;
    size_t total = 0;
    EXPECT_OK(cuMemGetInfo(&free, &total));
    return free;
  }

  static void setTemporaryFolder(const char* folder) {
    setenv("TMPDIR", folder, 1);  // NOLINT(concurrency-mt-unsafe): no other thread reads it.
  }

  uint64_t bytesRestored() {
    const uint64_t before = simBytesCopied();
    EXPECT_OK(cuptiCheckpointRestore(&handle));
    return simBytesCopied() - before;
  }

  support::Workspace gpu;
  support::Memory memory = support::deviceMemory(8 * kMegabyte + 100);
  CUpti_Checkpoint handle{CUpti_Checkpoint_STRUCT_SIZE};
};

TEST_F(Checkpoint, CoversEachKindOfMemoryWhereverItsCopyIs) {
  auto memories = support::memoryOfEachKind();
  memories.emplace("large", memory);
  memories.emplace("large array", support::arrayMemory({1000, 1500, 0, CU_AD_FORMAT_FLOAT, 1, 0}));
  // The first reserves move the end of the device's share through the allocations.
  for (size_t room = 0; room < 20; room += 2) {
    handle.reserveDeviceMB = freeOnDevice() / kMegabyte - room;
    handle.reserveHostMB = room % 4 == 0 ? 0 : SIZE_MAX;
    for (const auto& [kind, each] : memories) each.fill(room);
    ASSERT_OK(cuptiCheckpointSave(&handle));
    EXPECT_GE(freeOnDevice() / kMegabyte, handle.reserveDeviceMB);
    for (const auto& [kind, each] : memories) each.fill(99);
    ASSERT_OK(cuptiCheckpointRestore(&handle));
    for (const auto& [kind, each] : memories) EXPECT_TRUE(each.holds(room)) << kind << " " << room;
    ASSERT_OK(cuptiCheckpointFree(&handle));
  }
  EXPECT_EQ(diagnosticCount("checkpoint"), 0);
}

TEST_F(Checkpoint, SpillsOnlyWhatDoesNotFit) {
  setTemporaryFolder("/nonexistent");
  const size_t before = freeOnDevice();
  handle.reserveHostMB = SIZE_MAX;
  ASSERT_OK(cuptiCheckpointSave(&handle));
  EXPECT_NEAR(before - freeOnDevice(), 10 * kMegabyte, 1024);
  ASSERT_OK(cuptiCheckpointFree(&handle));
  EXPECT_EQ(freeOnDevice(), before);

  handle.reserveDeviceMB = before / kMegabyte - 4;
  EXPECT_EQ(cuptiCheckpointSave(&handle), CUPTI_ERROR_OUT_OF_MEMORY);
  EXPECT_EQ(diagnosticCount("does not fit in a file in /nonexistent (No such file"), 1);
  EXPECT_EQ(handle.pPriv, nullptr);
  EXPECT_EQ(freeOnDevice(), before);
  handle.reserveHostMB = size_t{1} << 30U;
  EXPECT_EQ(cuptiCheckpointSave(&handle), CUPTI_ERROR_OUT_OF_MEMORY);
  handle.reserveHostMB = 1;
  ASSERT_OK(cuptiCheckpointSave(&handle));
  EXPECT_EQ(before - freeOnDevice(), 4 * kMegabyte);
}

TEST_F(Checkpoint, TakesLessWhenTheDeviceRefusesWhatItCallsFree) {
  memory.fill(1);
  const size_t before = freeOnDevice();
  simFail("cuMemAlloc_v2", CUDA_ERROR_OUT_OF_MEMORY, 2);
  ASSERT_OK(cuptiCheckpointSave(&handle));
  EXPECT_EQ(before - freeOnDevice(), 6 * kMegabyte);
  memory.fill(2);
  ASSERT_OK(cuptiCheckpointRestore(&handle));
  EXPECT_TRUE(memory.holds(1));
}

TEST_F(Checkpoint, TheTransferOptionRestoresOnlyWhatChanged) {
  handle.optimizations = CUPTI_CHECKPOINT_OPT_TRANSFER;
  handle.allowOverwrite = 1;
  for (const size_t reserve : {size_t{0}, SIZE_MAX}) {
    handle.reserveDeviceMB = reserve;
    for (const size_t changedBlocks : {1, 3}) {
      memory.fill(1);
      ASSERT_OK(cuptiCheckpointSave(&handle));
      uint64_t restored = 0;
      for (int pass = 0; pass < 2; ++pass) {
        ASSERT_OK(cuMemsetD8(memory.address() + 2 * kMegabyte + 5, 7,
                             (changedBlocks - 1) * kMegabyte + 9));
        ASSERT_OK(cuMemsetD8(memory.address() + 8 * kMegabyte, 7, 100));
        restored = bytesRestored();
        EXPECT_TRUE(memory.holds(1));
      }
      // The workspace's pinned memory, and the rest after the last block, are always restored.
      EXPECT_EQ(restored, changedBlocks * kMegabyte + gpu.kBytes + 100);
    }
    ASSERT_OK(cuptiCheckpointFree(&handle));
  }
}

TEST_F(Checkpoint, ChangesNothingIfMemoryOrAModuleHasGone) {
  CUmodule module = nullptr;
  ASSERT_OK(cuModuleLoadData(&module, support::kVariablesPtx));
  const CUdeviceptr mapped = support::mapMemory();
  const std::array<std::function<void()>, 3> removals{
      [&] { EXPECT_OK(cuMemFree(gpu.device)); }, [&] { EXPECT_OK(cuModuleUnload(module)); },
      [&] {
        // Other memory takes its address.
        EXPECT_OK(cuMemUnmap(mapped, support::kMappingBytes));
        EXPECT_OK(cuMemMap(mapped, support::kMappingBytes, 0, 1, 0));
        const CUmemAccessDesc access{{CU_MEM_LOCATION_TYPE_DEVICE, 0},
                                     CU_MEM_ACCESS_FLAGS_PROT_READWRITE};
        EXPECT_OK(cuMemSetAccess(mapped, support::kMappingBytes, &access, 1));
      }};
  handle.allowOverwrite = 1;
  for (const auto& remove : removals) {
    memory.fill(1);
    ASSERT_OK(cuptiCheckpointSave(&handle));
    memory.fill(2);
    remove();
    EXPECT_EQ(cuptiCheckpointRestore(&handle), CUPTI_ERROR_INVALID_OPERATION);
    EXPECT_TRUE(memory.holds(2));
  }
  EXPECT_EQ(diagnosticCount("has been freed, or a module unloaded"), 3);
}

TEST_F(Checkpoint, LeavesLaterMemoryAndOtherContextsAlone) {
  const support::Workspace otherGpu(1);
  const support::Memory elsewhere = support::deviceMemory(64);
  CUdeviceptr address = 0;
  ASSERT_OK(cuMemAllocAsync(&address, 64, nullptr));
  const support::Memory pooledElsewhere(address, 64);
  handle.ctx = gpu.context;
  ASSERT_OK(cuptiCheckpointSave(&handle));
  CUcontext current = nullptr;
  ASSERT_OK(cuCtxGetCurrent(&current));
  EXPECT_EQ(current, otherGpu.context);

  ASSERT_OK(cuCtxSetCurrent(gpu.context));
  const support::Memory later = support::deviceMemory(64);
  for (const auto& each : {elsewhere, pooledElsewhere, later}) each.fill(5);
  ASSERT_OK(cuptiCheckpointRestore(&handle));
  for (const auto& each : {elsewhere, pooledElsewhere, later}) EXPECT_TRUE(each.holds(5));
}

TEST_F(Checkpoint, SaysWhatItLeavesOut) {
  CUmodule module = nullptr;
  CUarray compressed = nullptr;
  const CUDA_ARRAY3D_DESCRIPTOR shape{16, 16, 0, CU_AD_FORMAT_BC1_UNORM, 4, 0};
  ASSERT_OK(cuArray3DCreate(&compressed, &shape));
  support::mapMemory(CU_MEM_ACCESS_FLAGS_PROT_READ);
  // The simulated driver finds no variable in a cubin.
  ASSERT_OK(cuModuleLoad(&module, support::variablesFatBinary().c_str()));
  ASSERT_OK(cuptiCheckpointSave(&handle));
  EXPECT_EQ(diagnosticCount("leaves out arrays"), 1);
  EXPECT_EQ(diagnosticCount("leaves out mapped"), 1);
  EXPECT_EQ(
      diagnosticCount("leaves out variables of a module: the driver gave CUDA_ERROR_NOT_FOUND"), 1);
}

TEST_F(Checkpoint, VariablesThatAreLoadedLazilyGoBackToTheirFirstValues) {
  const auto load = [](const void* image, CUlibrary& library) {
    CUdeviceptr address = 0;
    EXPECT_OK(cuLibraryLoadData(&library, image, nullptr, nullptr, 0, nullptr, nullptr, 0));
    EXPECT_OK(cuLibraryGetGlobal(&address, nullptr, library, "counters"));
    return reinterpret_cast<uint32_t*>(address);
  };
  ASSERT_OK(cuptiCheckpointSave(&handle));
  CUlibrary library = nullptr;
  uint32_t* madeLater = load(std::string(support::kVariablesPtx).c_str(), library);
  uint32_t* compiledIn = load(support::kVariablesPtx, library);
  *madeLater = *compiledIn = 7;
  ASSERT_OK(cuptiCheckpointRestore(&handle));
  EXPECT_EQ(*compiledIn, 0);
  EXPECT_EQ(*madeLater, 7);

  ASSERT_OK(cuLibraryUnload(library));
  *compiledIn = 8;  // The simulated driver keeps the memory until the context goes.
  ASSERT_OK(cuptiCheckpointRestore(&handle));
  EXPECT_EQ(*compiledIn, 8);
}

TEST_F(Checkpoint, DoesNotEndACapture) {
  CUgraph graph = nullptr;
  ASSERT_OK(cuStreamBeginCapture(gpu.stream, CU_STREAM_CAPTURE_MODE_GLOBAL));
  EXPECT_EQ(cuptiCheckpointSave(&handle), CUPTI_ERROR_INVALID_OPERATION);
  EXPECT_OK(cuStreamEndCapture(gpu.stream, &graph));
  EXPECT_OK(cuptiCheckpointSave(&handle));
}

TEST_F(Checkpoint, RejectsStaleHandlesAndContexts) {
  ASSERT_OK(cuptiCheckpointSave(&handle));
  CUpti_Checkpoint stale = handle;
  ASSERT_OK(cuDevicePrimaryCtxReset(0));
  EXPECT_EQ(cuptiCheckpointRestore(&handle), CUPTI_ERROR_INVALID_CONTEXT);
  EXPECT_EQ(cuptiCheckpointFree(&handle), CUPTI_ERROR_INVALID_CONTEXT);
  EXPECT_EQ(cuptiCheckpointRestore(&stale), CUPTI_ERROR_INVALID_PARAMETER);
  const support::Workspace anew;
  EXPECT_OK(cuptiCheckpointSave(&handle));
}

TEST_F(Checkpoint, AFailedResetLosesNoMemory) {
  simFail("cuDevicePrimaryCtxReset_v2", CUDA_ERROR_INVALID_VALUE, 1);
  ASSERT_EQ(cuDevicePrimaryCtxReset(0), CUDA_ERROR_INVALID_VALUE);
  memory.fill(1);
  ASSERT_OK(cuptiCheckpointSave(&handle));
  memory.fill(2);
  ASSERT_OK(cuptiCheckpointRestore(&handle));
  EXPECT_TRUE(memory.holds(1));
}

TEST_F(Checkpoint, AFailedSaveCannotBeRestored) {
  handle.allowOverwrite = 1;
  ASSERT_OK(cuptiCheckpointSave(&handle));
  simFail("cuMemcpyAsync", CUDA_ERROR_ILLEGAL_ADDRESS, 1);
  EXPECT_EQ(cuptiCheckpointSave(&handle), CUPTI_ERROR_UNKNOWN);
  EXPECT_EQ(cuptiCheckpointRestore(&handle), CUPTI_ERROR_NOT_INITIALIZED);
  ASSERT_OK(cuptiCheckpointSave(&handle));
  EXPECT_OK(cuptiCheckpointRestore(&handle));
}

TEST_F(Checkpoint, ItsOwnWorkIsNotTraced) {
  Inbox inbox;
  Inbox::enable({CUPTI_ACTIVITY_KIND_MEMCPY, CUPTI_ACTIVITY_KIND_MEMORY2,
                 CUPTI_ACTIVITY_KIND_DRIVER, CUPTI_ACTIVITY_KIND_SYNCHRONIZATION,
                 CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL});
  handle.optimizations = CUPTI_CHECKPOINT_OPT_TRANSFER;
  ASSERT_OK(cuptiCheckpointSave(&handle));
  ASSERT_OK(cuptiCheckpointRestore(&handle));
  ASSERT_OK(cuptiActivityFlushAll(0));
  EXPECT_TRUE(inbox.buffers().empty());
}

}  // namespace
