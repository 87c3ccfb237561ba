// Graphs whose schedule or times a stamp could spoil.
#include <cuda.h>

#include <array>

#include "programs/graphs/chain.h"

namespace tracecup::graphs {
namespace {

constexpr int kRepeats = 9;
constexpr uint32_t kLargestBlock = 1024;

uint32_t sms() { return gpu().properties.multiProcessorCount; }
uint32_t blocksPerSm() { return gpu().properties.maxThreadsPerMultiProcessor / kLargestBlock; }
size_t mostOfAnSm() { return gpu().properties.sharedMemPerBlockOptin / 8 * 7; }

void repeat(Session& session, const std::string& label, const Executable& executable) {
  session.start();
  launchAndWait(executable.get());
  session.observe(label, [&] {
    for (int i = 0; i < kRepeats; ++i) launchAndWait(executable.get());
  });
}

// A block takes a whole SM, so a stamp that waits on one leaves a block without room.
void split(Chain& chain) {
  const auto share = [](uint32_t tag, uint32_t blocks) {
    return Kernel{tag, 2000, blocks, 384, mostOfAnSm(), 1, /*triggers=*/true};
  };
  const Chain branch = Chain(chain).kernel(share(1, 8));
  chain.kernel({3, 20}).kernel(share(2, sms() - 8)).join(branch);
}

// Kernel 3 is ready after 50 us, and has room only when kernel 1 ends. A small stamp has room.
void crowd(Chain& chain, const Kernel& filler, const Kernel& waiter) {
  const Chain branch = Chain(chain).kernel(filler);
  chain.kernel({2, 50}).kernel(waiter).join(branch);
}

void crowdThreads(Chain& chain) {
  const uint32_t threads = gpu().properties.maxThreadsPerMultiProcessor / 2 - 32;
  crowd(chain, {1, 400, 2 * sms(), threads}, {3, 20, 1, 256});
}

void crowdSharedMemory(Chain& chain) {
  crowd(chain, {1, 400, sms(), 128, mostOfAnSm()}, {3, 20, 1, 128, mostOfAnSm() / 2});
}

void programmaticEdges(Chain& chain) {
  if (gpu().properties.major < 9) return;
  for (uint32_t i = 0; i < 60; ++i)
    chain.kernel({.tag = 1 + i, .us = 16, .triggers = true, .depends = i != 0});
}

void fillingKernels(Chain& chain) {
  for (uint32_t i = 0; i < 20; ++i)
    chain.kernel({1 + i, i % 2 == 0 ? 20U : 100U, blocksPerSm() * sms(), kLargestBlock});
}

void smallTransfers(Chain& chain) {
  chain.copy(1024).kernel({1, 10}).memset(1028).kernel({2, 10});
  chain.copy(1032, gpu().target, gpu().pinned).kernel({3, 10});
  chain.copy(1036, gpu().pinned, gpu().source);
}

// With an allocation the driver cannot clone it, so it is traced in the other way.
void between(Session& session, void (*fill)(Chain&), bool allocates) {
  Chain chain;
  void* memory = allocates ? chain.allocate(1024) : nullptr;
  fill(chain.kernel({kTags - 2, 10}));
  chain.kernel({kTags - 1, 10});
  if (allocates) chain.free(memory);
  repeat(session, "launches", finish(chain));
}

// Kernel 1 has forty waves. Kernel 3 is ready during the fifth, and goes first if it is urgent.
void priorities(Session& session) {
  std::array<int, 2> range{};
  check(cudaDeviceGetStreamPriorityRange(range.data(), &range[1]));
  cudaLaunchAttributeValue urgent{};
  urgent.priority = range[1];
  const uint32_t wave = blocksPerSm() * sms();
  for (const unsigned flags : {0U, unsigned{cudaGraphInstantiateFlagUseNodePriority}}) {
    Chain chain;
    Chain branch = chain;
    for (const Kernel& kernel : {Kernel{2, 220}, Kernel{3, 10, wave, kLargestBlock}}) {
      check(cudaGraphKernelNodeSetAttribute(branch.kernel(kernel).last(),
                                            cudaLaunchAttributePriority, &urgent));
    }
    chain.kernel({1, 50, 40 * wave, kLargestBlock});
    repeat(session, flags == 0 ? "ignored" : "used", finish(chain, flags));
  }
}

template <typename Function>
Function* driverFunction(const char* name) {
  void* address = nullptr;
  check(cudaGetDriverEntryPointByVersion(name, &address, CUDA_VERSION / 1000 * 1000,
                                         cudaEnableDefault));
  return reinterpret_cast<Function*>(address);
}

#define DRIVER(name) driverFunction<decltype(name)>(#name)

cudaStream_t newGreenStream(unsigned multiprocessors) {
  CUdevResource all{};
  CUdevResource part{};
  unsigned parts = 1;
  CUdevResourceDesc description = nullptr;
  CUgreenCtx green = nullptr;
  CUstream stream = nullptr;
  check(DRIVER(cuDeviceGetDevResource)(0, &all, CU_DEV_RESOURCE_TYPE_SM));
  check(DRIVER(cuDevSmResourceSplitByCount)(&part, &parts, &all, nullptr, 0, multiprocessors));
  check(DRIVER(cuDevResourceGenerateDesc)(&description, &part, 1));
  check(DRIVER(cuGreenCtxCreate)(&green, description, 0, CU_GREEN_CTX_DEFAULT_STREAM));
  check(DRIVER(cuGreenCtxStreamCreate)(&stream, green, CU_STREAM_NON_BLOCKING, 0));
  return stream;
}

void greenContext(Session& session) {
  cudaStream_t stream = newGreenStream(16);
  const auto capture = [&](uint32_t blocks) {
    cudaGraph_t graph = nullptr;
    check(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
    for (const uint32_t tag : {1, 2}) Call({tag, 5, blocks, 256}).launch(stream);
    check(cudaStreamEndCapture(stream, &graph));
    return Graph(graph);
  };
  const Executable executable = instantiate(capture(500).get());
  const auto launchInBoth = [&] {
    launchAndWait(executable.get());
    check(cudaGraphLaunch(executable.get(), stream));
    check(cudaStreamSynchronize(stream));
  };
  for (const uint32_t blocks : {600, 700}) {
    cudaGraphExecUpdateResultInfo outcome{};
    check(cudaGraphExecUpdate(executable.get(), capture(blocks).get(), &outcome));
    session.start();
    session.observe(std::to_string(blocks), launchInBoth);
  }
}

}  // namespace

void addSchedules(Situations& situations) {
  const std::map<std::string, void (*)(Chain&)> shapes{{"split", split},
                                                       {"crowded_threads", crowdThreads},
                                                       {"crowded_shared", crowdSharedMemory},
                                                       {"programmatic", programmaticEdges},
                                                       {"filling", fillingKernels},
                                                       {"transfers", smallTransfers}};
  for (const auto& shape : shapes) {
    for (const bool allocates : {false, true}) {
      situations[shape.first + (allocates ? "/memory" : "/plain")] =
          [fill = shape.second, allocates](Session& session) { between(session, fill, allocates); };
    }
  }
  situations["priorities"] = priorities;
  situations["green"] = greenContext;
}

}  // namespace tracecup::graphs
