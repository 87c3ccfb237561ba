#include "varied_program.h"

#include <cupti_checkpoint.h>

#include "hazards.h"

namespace {

#define VARIED_NAME(function) #function
#define CALL(function, ...) call(VARIED_NAME(function), [&] { return function(__VA_ARGS__); })

constexpr const char* kWithVariable = ".version 7.0\n.global .align 4 .b8 state[4];\n.entry other(";

class VariedProgram {
 public:
  std::string run() {
    CALL(cuInit, 0);
    CALL(cuDevicePrimaryCtxRetain, &context_, 0);
    CALL(cuCtxSetCurrent, context_);
    setUp();
    launchKernels();
    useMemory();
    useGraphs();
    useUnclonableGraph();
    useCheckpoint();
    CALL(cuLaunchKernel, kernel_, 1, 1, 1, 1, 1, 1, 0, stream_, arguments_.data(), nullptr);
    CALL(cuDevicePrimaryCtxReset, 0);
    noteThreadState();
    useOwnContext();
    return seen_;
  }

 private:
  void call(const char* name, const std::function<CUresult()>& make) {
    simSpare(name);
    const CUresult result = make();
    simSpare(nullptr);
    if (result != CUDA_SUCCESS) seen_ += name + (" failed with " + std::to_string(result) + "\n");
  }

  void noteThreadState() {
    CUcontext current = nullptr;
    CALL(cuCtxGetCurrent, &current);
    seen_ += current == context_ ? "own context\n" : "other context\n";
  }

  void noteNumber() {
    uint32_t number = 0;
    CALL(cuMemcpyDtoH, &number, number_, sizeof number);
    seen_ += std::to_string(number) + "\n";
    noteThreadState();
  }

  void setUp() {
    CUmodule module = nullptr;
    CALL(cuModuleLoadData, &module, kWithVariable);
    CALL(cuModuleLoadData, &module, tracecup::demo::kKernels);
    CALL(cuModuleGetFunction, &kernel_, module, "increment");
    CALL(cuModuleGetFunction, &spin_, module, "spin");
    CALL(cuStreamCreateWithPriority, &stream_, CU_STREAM_DEFAULT, -1);
    CALL(cuMemAlloc, &number_, 256);
    CALL(cuMemsetD8Async, number_, 0, 256, stream_);
  }

  void launchKernels() {
    for (int i = 0; i < 20; ++i)
      CALL(cuLaunchKernel, kernel_, 1, 1, 1, 1, 1, 1, 0, stream_, arguments_.data(), nullptr);
    lookAtUnfinishedWork();
    CUlibrary library = nullptr;
    CUkernel other = nullptr;
    CALL(cuLibraryLoadData, &library, kWithVariable, nullptr, nullptr, 0, nullptr, nullptr, 0);
    CALL(cuLibraryGetKernel, &other, library, "other");
    CALL(cuLaunchKernel, reinterpret_cast<CUfunction>(other), 1, 1, 1, 1, 1, 1, 0, {}, {}, {});
    CUfunction function = nullptr;
    CALL(cuKernelGetFunction, &function, other);
    CALL(cuStreamSynchronize, stream_);
    noteNumber();
  }

  // The flush comes well within the spin, unless the machine is very busy.
  void lookAtUnfinishedWork() {
    CUdeviceptr noSpan = 0;
    uint64_t duration = 2 * kMillisecond;
    std::array<void*, 2> arguments{&noSpan, &duration};
    CALL(cuLaunchKernel, spin_, 1, 1, 1, 1, 1, 1, 0, stream_, arguments.data(), nullptr);
    cuptiActivityFlushAll(0);
  }

  void useMemory() {
    const CUDA_ARRAY3D_DESCRIPTOR shape{8, 8, 0, CU_AD_FORMAT_FLOAT, 1};
    CUmipmappedArray mipmap = nullptr;
    CUdeviceptr address = 0;
    CALL(cuMipmappedArrayCreate, &mipmap, &shape, 2);
    CALL(cuMemAllocAsync, &address, 256, stream_);
    CALL(cuMemcpyDtoDAsync, address, number_, 256, stream_);
    CALL(cuMemFreeAsync, address, stream_);
    const CUmemAccessDesc access{{}, CU_MEM_ACCESS_FLAGS_PROT_READWRITE};
    CALL(cuMemAddressReserve, &mapped_, kMapped, 0, 0, 0);
    CALL(cuMemMap, mapped_, kMapped, 0, 1, 0);
    CALL(cuMemSetAccess, mapped_, kMapped, &access, 1);
  }

  void useGraphs() {
    CUgraph inner = nullptr;
    CUgraph graph = nullptr;
    CUgraphNode node = nullptr;
    CUgraphNode child = nullptr;
    CUgraphExec executable = nullptr;
    CUgraphExecUpdateResultInfo outcome{};
    const CUDA_KERNEL_NODE_PARAMS params{kernel_, 1, 1, 1, 1, 1, 1, 0, arguments_.data()};
    CALL(cuStreamBeginCapture, stream_, CU_STREAM_CAPTURE_MODE_GLOBAL);
    CALL(cuLaunchKernel, kernel_, 1, 1, 1, 1, 1, 1, 0, stream_, arguments_.data(), nullptr);
    CALL(cuMemsetD8Async, number_ + 64, 1, 8, stream_);
    CALL(cuMemcpyDtoDAsync, number_ + 128, number_, 8, stream_);
    CALL(cuStreamEndCapture, stream_, &inner);
    CALL(cuGraphCreate, &graph, 0);
    CALL(cuGraphAddKernelNode, &node, graph, nullptr, 0, &params);
    CALL(cuGraphAddChildGraphNode, &child, graph, &node, 1, inner);
    CALL(cuGraphInstantiateWithFlags, &executable, graph, 0);
    // This fails and drops the instrumented copy, so that the launch has to build one.
    CUdeviceptr tooMuch = 0;
    cuMemAlloc(&tooMuch, size_t{1} << 44U);
    CALL(cuGraphLaunch, executable, stream_);
    CALL(cuGraphExecKernelNodeSetParams, executable, node, &params);
    CALL(cuGraphLaunch, executable, CU_STREAM_LEGACY);
    CALL(cuGraphNodeSetEnabled, executable, node, 0);
    for (int update = 0; update < 2; ++update) {
      CALL(cuGraphKernelNodeSetParams, node, &params);
      CALL(cuGraphExecUpdate, executable, graph, &outcome);
      CALL(cuGraphLaunch, executable, stream_);
    }
    CALL(cuGraphExecKernelNodeSetParams, executable, node, &params);
    CALL(cuGraphExecDestroy, executable);
    CALL(cuGraphDestroy, graph);
    noteNumber();
  }

  void useUnclonableGraph() {
    CUgraph graph = nullptr;
    CUgraphNode first = nullptr;
    CUgraphNode second = nullptr;
    CUgraphExec executable = nullptr;
    const CUDA_KERNEL_NODE_PARAMS params{kernel_, 1, 1, 1, 1, 1, 1, 0, arguments_.data()};
    CUkernelNodeAttrValue value{};
    CALL(cuGraphCreate, &graph, 0);
    CALL(cuGraphAddKernelNode, &first, graph, nullptr, 0, &params);
    CALL(cuGraphAddKernelNode, &second, graph, &first, 1, &params);
    value.priority = 1;  // As the flag.
    CALL(cuGraphKernelNodeSetAttribute, first,
         static_cast<CUkernelNodeAttrID>(sim::kDeviceUpdatable), &value);
    value.priority = -1;
    CALL(cuGraphKernelNodeSetAttribute, second, CU_KERNEL_NODE_ATTRIBUTE_PRIORITY, &value);
    for (int round = 0; round < 2; ++round) {
      CALL(cuGraphInstantiateWithFlags, &executable, graph, 0);
      CALL(cuGraphLaunch, executable, stream_);
      if (round == 0) CALL(cuGraphRemoveDependencies, graph, &first, &second, nullptr, 1);
      CALL(cuGraphLaunch, executable, stream_);
      CALL(cuGraphExecDestroy, executable);
    }
    CALL(cuGraphDestroy, graph);
    noteNumber();
  }

  // A checkpoint may fail, but must then say so.
  void useCheckpoint() {
    using namespace NV::Cupti::Checkpoint;
    CUpti_Checkpoint checkpoint{.structSize = CUpti_Checkpoint_STRUCT_SIZE,
                                .ctx = context_,
                                .optimizations = CUPTI_CHECKPOINT_OPT_TRANSFER};
    if (cuptiCheckpointSave(&checkpoint) == CUPTI_SUCCESS) {
      CUlibrary late = nullptr;
      CALL(cuLibraryLoadData, &late, kWithVariable, nullptr, nullptr, 0, nullptr, nullptr, 0);
      CALL(cuMemsetD8, number_ + 192, 9, 1);
      const bool isRestored = cuptiCheckpointRestore(&checkpoint) == CUPTI_SUCCESS;
      if (!isRestored) CALL(cuMemsetD8, number_ + 192, 0, 1);
      cuptiCheckpointFree(&checkpoint);
    }
    seen_ += std::to_string(reinterpret_cast<const uint8_t*>(number_)[192]) + "\n";
    CALL(cuMemUnmap, mapped_, kMapped);
    noteNumber();
  }

  void useOwnContext() {
    CALL(cuCtxCreate, &context_, nullptr, 0, 1);
    setUp();
    CALL(cuLaunchKernel, kernel_, 1, 1, 1, 1, 1, 1, 0, stream_, arguments_.data(), nullptr);
    CALL(cuStreamDestroy, stream_);
    noteNumber();
    CALL(cuCtxDestroy, context_);
  }

  static constexpr size_t kMapped = kMebibyte;

  std::string seen_;
  CUcontext context_ = nullptr;
  CUfunction kernel_ = nullptr;
  CUfunction spin_ = nullptr;
  CUstream stream_ = nullptr;
  CUdeviceptr number_ = 0;
  CUdeviceptr mapped_ = 0;
  uint32_t count_ = 1;
  std::array<void*, 2> arguments_{&number_, &count_};
};

#undef CALL
#undef VARIED_NAME

}  // namespace

std::string runVariedProgram() { return VariedProgram().run(); }
