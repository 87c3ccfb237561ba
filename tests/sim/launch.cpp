// Kernels are known by name. "...spin" and "increment" behave like those of demo/kernels.h,
// those of kernels.h as it says, and the library's own "tracecup_..." like its PTX. Any other
// takes a moment and does nothing.
#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <span>

#include "sim.h"

namespace sim {
namespace {

constexpr int64_t kShortKernel = 2000;
constexpr int64_t kFaultLatency = 50'000'000;
constexpr int64_t kNever = 3'600'000'000'000;
constexpr int64_t kHostFunctionTime = 100'000;
// CU_LAUNCH_ATTRIBUTE_LAUNCH_COMPLETION_EVENT, which toolkits before 12.3 lack.
constexpr int kLaunchCompletionEvent = 12;

// Keeps a copy of what a kernel reads, in order, since a node's getter hands its arguments out.
struct Arguments {
  template <typename T>
  T next() {
    require(given != nullptr);
    T value;
    std::memcpy(&value, given[pointers.size()], sizeof(T));
    pointers.push_back(std::memcpy(&values.at(pointers.size()), &value, sizeof(T)));
    return value;
  }

  void** given = nullptr;
  std::array<uint64_t, 5> values{};
  std::vector<void*> pointers;
};

CUgraphNode_st spinNode(Arguments& arguments) {
  const auto span = arguments.next<CUdeviceptr>();
  const auto duration = arguments.next<int64_t>();
  return {CU_GRAPH_NODE_TYPE_KERNEL, [=](int64_t start) {
            const std::array times{gpuTime(start), gpuTime(start + duration)};
            if (span != 0) std::memcpy(reinterpret_cast<void*>(span), times.data(), sizeof times);
            return start + duration;
          }};
}

CUgraphNode_st overlappingNode(Arguments& arguments) {
  const auto duration = arguments.next<int64_t>();
  return {.type = CU_GRAPH_NODE_TYPE_KERNEL,
          .run = [=](int64_t start) { return start + duration; },
          .traits = {.triggersAfter = arguments.next<int64_t>(), .waitsForPredecessor = true}};
}

CUgraphNode_st incrementNode(Arguments& arguments) {
  auto* first = arguments.next<uint32_t*>();
  const std::span data(first, arguments.next<uint32_t>());
  return {CU_GRAPH_NODE_TYPE_KERNEL, [=](int64_t start) {
            state().faulted |= data.data() == nullptr;
            for (uint32_t& value : data.first(state().faulted ? 0 : data.size())) ++value;
            return start + kShortKernel + static_cast<int64_t>(data.size() / 100);
          }};
}

// It never ends, and what is behind it never starts.
CUgraphNode_st faultNode() {
  return {CU_GRAPH_NODE_TYPE_KERNEL, [](int64_t start) {
            state().faultsAt = std::min(state().faultsAt, start + kFaultLatency);
            return start + kNever;
          }};
}

CUgraphNode_st compareNode(Arguments& arguments, unsigned blocks) {
  const auto* left = arguments.next<const char*>();
  const auto* right = arguments.next<const char*>();
  auto* flags = arguments.next<uint8_t*>();
  const auto bytes = arguments.next<size_t>();
  return {CU_GRAPH_NODE_TYPE_KERNEL, [=](int64_t start) {
            for (size_t block = 0; block < blocks; ++block) {
              if (std::memcmp(left + block * bytes, right + block * bytes, bytes) != 0)
                flags[block] = 1;
            }
            return start + kShortKernel;
          }};
}

CUgraphNode_st stampNode(Arguments& arguments) {
  auto* word = arguments.next<uint64_t*>();
  const auto run = [=](int64_t start) {
    storeStamp(word, start);
    return start;
  };
  return {.type = CU_GRAPH_NODE_TYPE_KERNEL, .run = run, .traits = {.isStamp = true}};
}

CUgraphNode_st countDownNode(Arguments& arguments) {
  auto* condition = arguments.next<Condition*>();
  auto* left = arguments.next<uint32_t*>();
  return {CU_GRAPH_NODE_TYPE_KERNEL, [=](int64_t start) {
            condition->value = --*left;
            return start + kShortKernel;
          }};
}

CUgraphNode_st graphKernelNode(const std::string& name, Arguments& arguments) {
  const GraphKernelArguments given{arguments.next<uint64_t*>(), arguments.next<uint64_t>(),
                                   arguments.next<uint64_t*>(), arguments.next<uint64_t*>(),
                                   arguments.next<uint64_t*>()};
  return {CU_GRAPH_NODE_TYPE_KERNEL, [=](int64_t start) {
            runGraphKernel(name, given, start);
            return start;
          }};
}

CUgraphNode_st behaviourOf(const std::string& name, Arguments& arguments, unsigned blocks) {
  if (name.ends_with("spin")) return spinNode(arguments);
  if (name == "tracecup_compare") return compareNode(arguments, blocks);
  if (name == "overlapping") return overlappingNode(arguments);
  if (name == "count_down") return countDownNode(arguments);
  if (name.starts_with("tracecup_footprint_")) return stampNode(arguments);
  if (name.starts_with("tracecup_")) return graphKernelNode(name, arguments);
  if (name == "fault") return faultNode();
  if (name == "increment") return incrementNode(arguments);
  return {CU_GRAPH_NODE_TYPE_KERNEL, [](int64_t start) { return start + kShortKernel; }};
}

template <typename Shape>
CUDA_KERNEL_NODE_PARAMS paramsOf(CUfunction function, const Shape& s, void** arguments) {
  return {function,    s.gridDimX,  s.gridDimY,       s.gridDimZ, s.blockDimX,
          s.blockDimY, s.blockDimZ, s.sharedMemBytes, arguments};
}

Resources footprintOf(CUfunc_st& function, unsigned threads, unsigned dynamicShared) {
  auto& attributes = function.attributes;
  require(int64_t{dynamicShared} <= attributes[CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES]);
  const Resources block = blockFootprint(
      static_cast<int>(threads), attributes[CU_FUNC_ATTRIBUTE_NUM_REGS],
      attributes[CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES] + static_cast<int>(dynamicShared));
  require(block.registers <= kRegistersPerSm, CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES);
  return block;
}

struct LaunchAttributes {
  bool isProgrammatic = false;
  CUevent completion = nullptr;
};

LaunchAttributes attributesOf(const CUlaunchConfig& config) {
  LaunchAttributes found;
  for (const CUlaunchAttribute& each : std::span(config.attrs, config.numAttrs)) {
    if (each.id == CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION)
      found.isProgrammatic = each.value.programmaticStreamSerializationAllowed != 0;
    if (static_cast<int>(each.id) != kLaunchCompletionEvent) continue;
    require(!state().refusesLaunchCompletion);
    // Both attributes' values begin with the event.
    found.completion = each.value.programmaticEvent.event;
    const CUevent_st& event = state().events[found.completion];
    require(event.context == streamOf(config.hStream).context, CUDA_ERROR_INVALID_HANDLE);
    require((event.flags & CU_EVENT_DISABLE_TIMING) != 0, CUDA_ERROR_NOT_SUPPORTED);
  }
  return found;
}

void launch(const CUDA_KERNEL_NODE_PARAMS& params, CUstream stream,
            const LaunchAttributes& attributes = {}) {
  static const bool kBlocks = secure_getenv("CUDA_LAUNCH_BLOCKING") != nullptr;
  const CUgraphNode_st node = kernelNode(params);
  if (node.traits.isStamp) expectStamps();
  const Times times = submit(stream, node, {.isProgrammatic = attributes.isProgrammatic});
  if (attributes.completion != nullptr) {
    CUevent_st& event = state().events[attributes.completion];
    event.capture = streamOf(stream).capture;
    event.captureTail = streamOf(stream).captureTail;
    // As on the real driver, that of a dependent launch fires only at its end.
    const int64_t time = attributes.isProgrammatic ? times.end : times.handedOver;
    setEvent(event, time, time);
  }
  // Whoever then reads its word without making a call would see it late.
  if (node.traits.isStamp && times.start <= now() + kSubmitLatency) waitUntil(times.start);
  if (kBlocks) waitForEnd(times.end);
}

void launchLegacy(CUfunction function, int width, int height, CUstream stream) {
  auto& bytes = state().functions[function].legacyArguments;
  std::array<void*, 2> arguments{bytes.data(), &bytes[sizeof(CUdeviceptr)]};
  launch({function, static_cast<unsigned>(width * height), 1, 1, 1, 1, 1, 0, arguments.data()},
         stream);
}

}  // namespace

CUgraphNode_st kernelNode(const CUDA_KERNEL_NODE_PARAMS& p) {
  const unsigned blocks = p.gridDimX * p.gridDimY * p.gridDimZ;
  const unsigned threads = p.blockDimX * p.blockDimY * p.blockDimZ;
  require(blocks != 0 && threads != 0 && threads <= kMostThreads);
  CUfunc_st& function =
      state().functions[p.func != nullptr ? p.func : reinterpret_cast<CUfunction>(p.kern)];
  const auto arguments = std::make_shared<Arguments>();
  arguments->given = p.kernelParams;
  CUgraphNode_st node = behaviourOf(function.name, *arguments, blocks);
  node.traits.name = function.name;
  node.traits.grid = {blocks, footprintOf(function, threads, p.sharedMemBytes)};
  node.run = [run = node.run, keptAlive = arguments](int64_t start) { return run(start); };
  node.kernel = p;
  node.kernel.kernelParams = arguments->pointers.data();
  return node;
}

// The function runs at once, and under the lock: like a real one, it must not call CUDA.
CUgraphNode_st hostNode(CUhostFn function, void* argument) {
  return {CU_GRAPH_NODE_TYPE_HOST, [=](int64_t start) {
            function(argument);
            return start + kHostFunctionTime;
          }};
}

CUresult launchKernel(CUfunction f, unsigned gridX, unsigned gridY, unsigned gridZ, unsigned blockX,
                      unsigned blockY, unsigned blockZ, unsigned shared, CUstream stream,
                      void** arguments, void** /*extra*/) {
  const auto body = [&] {
    launch({f, gridX, gridY, gridZ, blockX, blockY, blockZ, shared, arguments}, stream);
  };
  return call(body, Needs::kInit, "cuLaunchKernel");
}

}  // namespace sim

using namespace sim;

void simRefuseLaunchCompletion(bool refuse) {
  const std::lock_guard lock(state().mutex);
  state().refusesLaunchCompletion = refuse;
}

CUresult cuLaunchKernel(CUfunction f, unsigned gridX, unsigned gridY, unsigned gridZ,
                        unsigned blockX, unsigned blockY, unsigned blockZ, unsigned shared,
                        CUstream stream, void** arguments, void** extra) {
  return launchKernel(f, gridX, gridY, gridZ, blockX, blockY, blockZ, shared, stream, arguments,
                      extra);
}

CUresult cuLaunchCooperativeKernel(CUfunction f, unsigned gridX, unsigned gridY, unsigned gridZ,
                                   unsigned blockX, unsigned blockY, unsigned blockZ,
                                   unsigned shared, CUstream stream, void** arguments) {
  return call([&] {
    launch({f, gridX, gridY, gridZ, blockX, blockY, blockZ, shared, arguments}, stream);
  });
}

CUresult cuLaunchKernelEx(const CUlaunchConfig* c, CUfunction f, void** arguments,
                          void** /*extra*/) {
  return call([&] {
    require(c != nullptr);
    launch(paramsOf(f, *c, arguments), c->hStream, attributesOf(*c));
  });
}

CUresult cuLaunchCooperativeKernelMultiDevice(CUDA_LAUNCH_PARAMS* parts, unsigned count,
                                              unsigned /*flags*/) {
  return call([&] {
    for (const CUDA_LAUNCH_PARAMS& part : std::span(parts, count)) {
      launch(paramsOf(part.function, part, part.kernelParams), part.hStream);
    }
  });
}

CUresult cuLaunchHostFunc(CUstream stream, CUhostFn function, void* argument) {
  return call([&] { submit(stream, hostNode(function, argument)); });
}

CUresult cuFuncSetCacheConfig(CUfunction function, CUfunc_cache /*config*/) {
  return call([&] { state().functions[function]; });
}

CUresult cuOccupancyMaxPotentialClusterSize(int* size, CUfunction /*function*/,
                                            const CUlaunchConfig* /*config*/) {
  return answer(size, [] { return 8; });
}

// As if each SM took one block.
CUresult cuOccupancyMaxActiveClusters(int* count, CUfunction /*function*/,
                                      const CUlaunchConfig* config) {
  return answer(count, [&] { return 132 / static_cast<int>(config->attrs[0].value.clusterDim.x); });
}

CUresult cuFuncSetBlockShape(CUfunction function, int x, int y, int z) {
  return call([&] { require(!state().functions[function].name.empty() && x * y * z > 0); });
}

CUresult cuFuncSetSharedSize(CUfunction function, unsigned /*bytes*/) {
  return call([&] { state().functions[function]; });
}

CUresult cuParamSetSize(CUfunction function, unsigned bytes) {
  return call([&] { require(bytes <= state().functions[function].legacyArguments.size()); });
}

CUresult cuParamSetv(CUfunction function, int offset, void* value, unsigned bytes) {
  return call([&] {
    auto& arguments = state().functions[function].legacyArguments;
    require(offset >= 0 && offset + bytes <= arguments.size());
    std::memcpy(&arguments.at(offset), value, bytes);
  });
}

CUresult cuParamSetf(CUfunction function, int offset, float value) {
  return call([&] {
    // So that a test can see a floating-point argument arrive.
    require(value > 0);
    std::memcpy(&state().functions[function].legacyArguments.at(offset), &value, sizeof value);
  });
}

CUresult cuLaunch(CUfunction function) {
  return call([&] { launchLegacy(function, 1, 1, nullptr); });
}

CUresult cuLaunchGrid(CUfunction function, int width, int height) {
  return call([&] { launchLegacy(function, width, height, nullptr); });
}

CUresult cuLaunchGridAsync(CUfunction function, int width, int height, CUstream stream) {
  return call([&] { launchLegacy(function, width, height, stream); });
}
