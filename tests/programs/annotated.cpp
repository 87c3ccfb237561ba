// A program to profile. It makes the CUDA and NVTX calls that its arguments name, in order.
#include <cuda.h>
#include <cudaProfiler.h>
#include <dlfcn.h>
#include <nvtx3/nvToolsExt.h>
#include <nvtx3/nvToolsExtCuda.h>
#include <sys/resource.h>
#include <unistd.h>

#include <array>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <deque>
#include <functional>
#include <map>
#include <string>
#include <thread>
#include <vector>

#include "cli/probe_kernels.h"
#include "process_verbs.h"
#include "support/fault_kernel.h"

namespace {

void check(CUresult result) {
  if (result == CUDA_SUCCESS) return;
  std::fprintf(stderr, "annotated: CUDA error %d\n", result);
  std::_Exit(99);
}

struct Gpu {
  Gpu() {
    CUcontext context = nullptr;
    check(cuInit(0));
    check(cuDevicePrimaryCtxRetain(&context, 0));
    check(cuCtxSetCurrent(context));
    choose("spin");
    for (CUstream& stream : streams) check(cuStreamCreate(&stream, CU_STREAM_NON_BLOCKING));
    check(cuEventCreate(&event, CU_EVENT_DISABLE_TIMING));
  }

  // "fault", or a copy of spin with another name that ends so. To load one may wait for the GPU.
  void choose(const std::string& name) {
    CUfunction& function = functions[name];
    if (function == nullptr) {
      std::string text = name == "fault" ? kFault : tracecup::demo::kKernels;
      if (name != "fault") text.replace(text.find("spin("), std::strlen("spin"), name);
      CUmodule module = nullptr;
      check(cuModuleLoadData(&module, text.c_str()));
      check(cuModuleGetFunction(&function, module, name.c_str()));
    }
    kernel = function;
  }

  // The grid tells one launch from another in a trace.
  void launch(unsigned blocks, size_t stream = 0) {
    CUdeviceptr noSpan = 0;
    std::array<void*, 2> arguments{&noSpan, &nanoseconds};
    check(cuLaunchKernel(kernel, blocks, 1, 1, 1, 1, 1, 0, streams.at(stream), arguments.data(),
                         nullptr));
  }

  void makeWait(size_t waiting, size_t awaited) {
    check(cuEventRecord(event, streams.at(awaited)));
    check(cuStreamWaitEvent(streams.at(waiting), event, 0));
  }

  void beginCapture() { check(cuStreamBeginCapture(streams[0], CU_STREAM_CAPTURE_MODE_GLOBAL)); }
  void endCapture() {
    CUgraph graph = nullptr;
    check(cuStreamEndCapture(streams[0], &graph));
    check(cuGraphInstantiate(&executable, graph, 0));
  }
  void replay() { check(cuGraphLaunch(executable, streams[0])); }

  // Of two branches.
  void launchGraph() {
    beginCapture();
    makeWait(1, 0);
    launch(1, 0);
    launch(2, 1);
    makeWait(0, 1);
    endCapture();
    replay();
  }

  // Prints the wall clock after each step. A step's kernels have a grid of its number.
  void takeSteps(size_t steps, size_t launches) {
    for (size_t step = 1; step <= steps; ++step) {
      nvtxRangePushA("step");
      for (size_t left = launches; left > 0; --left) launch(step);
      check(cuCtxSynchronize());
      nvtxRangePop();
      std::printf("%ld\n", std::chrono::system_clock::now().time_since_epoch().count());
      std::fflush(stdout);
    }
  }

  std::map<std::string, CUfunction> functions;
  CUfunction kernel = nullptr;
  CUgraphExec executable = nullptr;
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

void pushInThreads(size_t threads, size_t ranges) {
  std::vector<std::jthread> all;
  while (all.size() < threads) {
    all.emplace_back([ranges] {
      for (size_t left = ranges; left > 0; --left) nvtxRangePushA("busy"), nvtxRangePop();
    });
  }
}

// Prints the result of one of tracecup.h's functions.
template <typename... Arguments>
void callExtension(const char* name, Arguments... arguments) {
  std::printf("%d\n",
              reinterpret_cast<int (*)(Arguments...)>(dlsym(RTLD_DEFAULT, name))(arguments...));
  std::fflush(stdout);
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
  Verbs verbs{
      {"init", [] { gpu(); }},
      {"nanoseconds", [&] { gpu().nanoseconds = number(); }},
      {"launch", [&] { gpu().launch(number()); }},
      {"launch-aside", [&] { gpu().launch(number(), 1); }},
      {"launches",
       [&] {
         for (size_t left = number(); left > 0; --left) gpu().launch(1);
       }},
      {"kernel", [&] { gpu().choose(*++word); }},
      {"steps",
       [&] {
         const size_t steps = number();
         gpu().takeSteps(steps, number());
       }},
      {"capture", [] { gpu().beginCapture(); }},
      {"end-capture", [] { gpu().endCapture(); }},
      {"replay", [] { gpu().replay(); }},
      {"wait-aside", [] { gpu().makeWait(1, 0); }},
      {"reset", [] { check(cuDevicePrimaryCtxReset(0)), gpu() = Gpu(); }},
      {"try-sync", [] { cuCtxSynchronize(); }},
      {"queries",
       [&] {
         for (size_t left = number(); left > 0; --left) cuStreamQuery(gpu().streams[0]);
       }},
      {"failing-query", [] { cuCtxGetDevice(nullptr); }},
      {"busy-threads",
       [&] {
         const size_t threads = number();
         pushInThreads(threads, number());
       }},
      {"start-recording", [&] { callExtension("tracecupStartRecording", *++word); }},
      {"stop-recording", [] { callExtension("tracecupStopRecording"); }},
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
  };
  addProcessVerbs(verbs, word);
  while (*++word != nullptr) verbs.at (*word)();
}
