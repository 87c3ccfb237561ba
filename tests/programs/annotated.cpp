// A program to profile. It makes the CUDA and NVTX calls that its arguments name, in order.
#include <cuda.h>
#include <cudaProfiler.h>
#include <nvtx3/nvToolsExt.h>
#include <nvtx3/nvToolsExtCuda.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cstdio>
#include <cstdlib>
#include <deque>
#include <functional>
#include <map>
#include <string>
#include <thread>

#include "cli/probe_kernels.h"

namespace {

void check(CUresult result) {
  if (result == CUDA_SUCCESS) return;
  std::fprintf(stderr, "annotated: CUDA error %d\n", result);
  std::_Exit(99);
}

struct Gpu {
  Gpu() {
    CUcontext context = nullptr;
    CUmodule module = nullptr;
    check(cuInit(0));
    check(cuDevicePrimaryCtxRetain(&context, 0));
    check(cuCtxSetCurrent(context));
    check(cuModuleLoadData(&module, tracecup::demo::kKernels));
    check(cuModuleGetFunction(&spin, module, "spin"));
    for (CUstream& stream : streams) check(cuStreamCreate(&stream, CU_STREAM_NON_BLOCKING));
    check(cuEventCreate(&event, CU_EVENT_DISABLE_TIMING));
  }

  // The grid tells one launch from another in a trace.
  void launch(unsigned blocks, size_t stream = 0) {
    CUdeviceptr noSpan = 0;
    std::array<void*, 2> arguments{&noSpan, &nanoseconds};
    check(cuLaunchKernel(spin, blocks, 1, 1, 1, 1, 1, 0, streams.at(stream), arguments.data(),
                         nullptr));
  }

  void makeWait(size_t waiting, size_t awaited) {
    check(cuEventRecord(event, streams.at(awaited)));
    check(cuStreamWaitEvent(streams.at(waiting), event, 0));
  }

  // Of two branches.
  void launchGraph() {
    CUgraph graph = nullptr;
    CUgraphExec executable = nullptr;
    check(cuStreamBeginCapture(streams[0], CU_STREAM_CAPTURE_MODE_GLOBAL));
    makeWait(1, 0);
    launch(1, 0);
    launch(2, 1);
    makeWait(0, 1);
    check(cuStreamEndCapture(streams[0], &graph));
    check(cuGraphInstantiate(&executable, graph, 0));
    check(cuGraphLaunch(executable, streams[0]));
  }

  CUfunction spin = nullptr;
  std::array<CUstream, 2> streams{};
  CUevent event = nullptr;
  uint64_t nanoseconds = 10'000;
};

Gpu& gpu() {
  static Gpu gpu;
  return gpu;
}

nvtxEventAttributes_t withMessage(nvtxMessageType_t type, const void* message) {
  nvtxEventAttributes_t attributes{NVTX_VERSION, NVTX_EVENT_ATTRIB_STRUCT_SIZE};
  attributes.messageType = type;
  attributes.message.ascii = static_cast<const char*>(message);
  return attributes;
}

void printPeakMemory() {
  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);
  std::printf("%ld\n", usage.ru_maxrss);
}

}  // namespace

int main(int /*argc*/, char** word) {
  nvtxDomainHandle_t domain = nullptr;
  std::deque<nvtxRangeId_t> started;
  const auto number = [&] { return std::stoul(*++word); };
  const auto named = [&] { return withMessage(NVTX_MESSAGE_TYPE_ASCII, *++word); };
  const auto push = [&](nvtxEventAttributes_t range) { nvtxDomainRangePushEx(domain, &range); };
  const auto mark = [&](nvtxEventAttributes_t event) { nvtxDomainMarkEx(domain, &event); };
  const auto endOldest = [&] {
    nvtxDomainRangeEnd(domain, started.front());
    started.pop_front();
  };
  const std::map<std::string, std::function<void()>> verbs{
      {"init", [] { gpu(); }},
      {"nanoseconds", [&] { gpu().nanoseconds = number(); }},
      {"launch", [&] { gpu().launch(number()); }},
      {"launch-aside", [&] { gpu().launch(number(), 1); }},
      {"launches",
       [&] {
         for (size_t left = number(); left > 0; --left) gpu().launch(1);
       }},
      {"graph", [] { gpu().launchGraph(); }},
      {"sync", [] { gpu(), check(cuCtxSynchronize()); }},
      {"sync-stream", [] { check(cuStreamSynchronize(gpu().streams[0])); }},
      {"sync-event", [] { gpu().makeWait(1, 0), check(cuEventSynchronize(gpu().event)); }},
      {"profiler-start", [] { gpu(), check(cuProfilerStart()); }},
      {"profiler-stop", [] { gpu(), check(cuProfilerStop()); }},
      {"domain", [&] { domain = **++word != '\0' ? nvtxDomainCreateA(*word) : nullptr; }},
      {"push", [&] { domain != nullptr ? push(named()) : void(nvtxRangePushA(*++word)); }},
      {"push-wide", [] { nvtxRangePushW(L"\u00e9tape"); }},
      {"push-registered",
       [&] {
         push(
             withMessage(NVTX_MESSAGE_TYPE_REGISTERED, nvtxDomainRegisterStringA(domain, *++word)));
       }},
      {"pop", [&] { domain != nullptr ? nvtxDomainRangePop(domain) : nvtxRangePop(); }},
      {"start",
       [&] {
         const nvtxEventAttributes_t range = named();
         started.push_back(nvtxDomainRangeStartEx(domain, &range));
       }},
      {"end", endOldest},
      {"end-in-thread", [&] { std::thread(endOldest).join(); }},
      {"start-and-end",
       [&] {
         for (size_t left = number(); left > 0; --left) nvtxRangeEnd(nvtxRangeStartA("brief"));
       }},
      {"mark", [&] { mark(named()); }},
      {"mark-with-data",
       [&] {
         nvtxEventAttributes_t event = named();
         event.category = 3;
         event.colorType = NVTX_COLOR_ARGB;
         event.color = 0xFF00FF00;
         event.payloadType = NVTX_PAYLOAD_TYPE_DOUBLE;
         event.payload.dValue = 0.25;
         mark(event);
       }},
      {"name-thread", [&] { nvtxNameOsThreadA(gettid(), *++word); }},
      {"name-stream", [&] { nvtxNameCuStreamA(gpu().streams[0], *++word); }},
      {"print-peak-kib", printPeakMemory},
      {"sleep", [&] { usleep(number() * 1000); }},
      // Until the test sends a line.
      {"pause", [] { std::puts("paused"), std::fflush(stdout), std::getchar(); }},
      // The child does the rest, and the parent only waits for it.
      {"fork", [] { fork() > 0 ? std::exit(wait(nullptr) < 0) : void(); }},  // NOLINT(*-unsafe)
  };
  while (*++word != nullptr) verbs.at (*word)();
}
