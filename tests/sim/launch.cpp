// Kernels are known by name. "...spin" and "increment" behave like those of demo/kernels.h,
// "tracecup_compare" like the checkpoint's, and any other takes a moment and does nothing.
#include <cstdlib>
#include <cstring>
#include <span>

#include "sim.h"

namespace sim {
namespace {

constexpr int64_t kShortKernel = 2000;
constexpr unsigned kMostThreads = 1024;

template <typename T>
T argument(void** arguments, size_t index) {
  require(arguments != nullptr);
  T value;
  std::memcpy(&value, arguments[index], sizeof(T));
  return value;
}

CUgraphNode_st spinNode(void** arguments) {
  const auto span = argument<CUdeviceptr>(arguments, 0);
  const auto duration = argument<int64_t>(arguments, 1);
  return {CU_GRAPH_NODE_TYPE_KERNEL, [=](int64_t start) {
            const std::array times{gpuTime(start), gpuTime(start + duration)};
            if (span != 0) std::memcpy(reinterpret_cast<void*>(span), times.data(), sizeof times);
            return start + duration;
          }};
}

CUgraphNode_st incrementNode(void** arguments) {
  const std::span data(reinterpret_cast<uint32_t*>(argument<CUdeviceptr>(arguments, 0)),
                       argument<uint32_t>(arguments, 1));
  return {CU_GRAPH_NODE_TYPE_KERNEL, [=](int64_t start) {
            for (uint32_t& value : data) ++value;
            return start + kShortKernel + static_cast<int64_t>(data.size() / 100);
          }};
}

CUgraphNode_st compareNode(void** arguments, unsigned blocks) {
  const auto* left = argument<const char*>(arguments, 0);
  const auto* right = argument<const char*>(arguments, 1);
  auto* flags = argument<uint8_t*>(arguments, 2);
  const auto bytes = argument<size_t>(arguments, 3);
  return {CU_GRAPH_NODE_TYPE_KERNEL, [=](int64_t start) {
            for (size_t block = 0; block < blocks; ++block) {
              if (std::memcmp(left + block * bytes, right + block * bytes, bytes) != 0)
                flags[block] = 1;
            }
            return start + kShortKernel;
          }};
}

void launch(CUfunction function, unsigned blocks, unsigned threads, CUstream stream,
            void** arguments) {
  static const bool kBlocks = secure_getenv("CUDA_LAUNCH_BLOCKING") != nullptr;
  require(blocks != 0 && threads != 0 && threads <= kMostThreads);
  const int64_t end = submit(stream, kernelNode(function, arguments, blocks));
  if (kBlocks) waitUntil(end);
}

void launchLegacy(CUfunction function, int width, int height, CUstream stream) {
  auto& bytes = state().functions[function].legacyArguments;
  std::array<void*, 2> arguments{bytes.data(), &bytes[sizeof(CUdeviceptr)]};
  launch(function, static_cast<unsigned>(width * height), 1, stream, arguments.data());
}

}  // namespace

CUgraphNode_st kernelNode(CUfunction function, void** arguments, unsigned blocks) {
  const std::string& name = state().functions[function].name;
  if (name.ends_with("spin")) return spinNode(arguments);
  if (name == "tracecup_compare") return compareNode(arguments, blocks);
  if (name == "increment") return incrementNode(arguments);
  return {CU_GRAPH_NODE_TYPE_KERNEL, [](int64_t start) { return start + kShortKernel; }};
}

CUresult launchKernel(CUfunction f, unsigned gridX, unsigned gridY, unsigned gridZ, unsigned blockX,
                      unsigned blockY, unsigned blockZ, unsigned /*shared*/, CUstream stream,
                      void** arguments, void** /*extra*/) {
  const auto body = [&] {
    launch(f, gridX * gridY * gridZ, blockX * blockY * blockZ, stream, arguments);
  };
  return call(body, Needs::kInit, "cuLaunchKernel");
}

}  // namespace sim

using namespace sim;

CUresult cuLaunchKernel(CUfunction f, unsigned gridX, unsigned gridY, unsigned gridZ,
                        unsigned blockX, unsigned blockY, unsigned blockZ, unsigned shared,
                        CUstream stream, void** arguments, void** extra) {
  return launchKernel(f, gridX, gridY, gridZ, blockX, blockY, blockZ, shared, stream, arguments,
                      extra);
}

CUresult cuLaunchCooperativeKernel(CUfunction f, unsigned gridX, unsigned gridY, unsigned gridZ,
                                   unsigned blockX, unsigned blockY, unsigned blockZ,
                                   unsigned /*shared*/, CUstream stream, void** arguments) {
  return call(
      [&] { launch(f, gridX * gridY * gridZ, blockX * blockY * blockZ, stream, arguments); });
}

CUresult cuLaunchKernelEx(const CUlaunchConfig* c, CUfunction f, void** arguments,
                          void** /*extra*/) {
  return call([&] {
    require(c != nullptr);
    launch(f, c->gridDimX * c->gridDimY * c->gridDimZ, c->blockDimX * c->blockDimY * c->blockDimZ,
           c->hStream, arguments);
  });
}

CUresult cuLaunchCooperativeKernelMultiDevice(CUDA_LAUNCH_PARAMS* parts, unsigned count,
                                              unsigned /*flags*/) {
  return call([&] {
    for (const CUDA_LAUNCH_PARAMS& part : std::span(parts, count)) {
      launch(part.function, part.gridDimX, part.blockDimX, part.hStream, part.kernelParams);
    }
  });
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
