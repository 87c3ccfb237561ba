// Measures whichever libcupti the library path gives it, and prints one JSON object for each case.
// tools/bench/compare.py runs it on tracecup and on NVIDIA's library in turn.
#include <cupti.h>
#include <dlfcn.h>
#include <sched.h>

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <mutex>
#include <numeric>
#include <stdexcept>
#include <string>
#include <thread>
#include <unordered_map>
#include <utility>
#include <vector>

#include "checkpoint_library.h"

namespace {

using Clock = std::chrono::steady_clock;
using namespace std::chrono_literals;

__global__ void spin(unsigned long long nanoseconds) {
  unsigned long long start = 0;
  unsigned long long now = 0;
  asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(start));
  do {
    asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(now));
  } while (now - start < nanoseconds);
}

template <typename Result>
void check(Result result) {
  if (result != 0) throw std::runtime_error("a call failed with " + std::to_string(result));
}

struct Kernel {
  uint64_t start;
  uint64_t end;
  uint32_t correlationId;
};

struct Records {
  std::mutex mutex;
  std::vector<Kernel> kernels;
  std::vector<std::pair<uint32_t, uint64_t>> calls;
} records;

void requestBuffer(uint8_t** buffer, size_t* size, size_t* maxRecords) {
  *size = size_t{4} << 20U;
  *buffer = static_cast<uint8_t*>(std::malloc(*size));
  *maxRecords = 0;
}

void completeBuffer(CUcontext, uint32_t, uint8_t* buffer, size_t, size_t validSize) {
  const std::lock_guard lock(records.mutex);
  CUpti_Activity* record = nullptr;
  while (cuptiActivityGetNextRecord(buffer, validSize, &record) == CUPTI_SUCCESS) {
    if (record->kind == CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL) {
      const auto& kernel = *reinterpret_cast<CUpti_ActivityKernel9*>(record);
      records.kernels.push_back({kernel.start, kernel.end, kernel.correlationId});
    } else if (record->kind == CUPTI_ACTIVITY_KIND_RUNTIME) {
      const auto& call = *reinterpret_cast<CUpti_ActivityAPI*>(record);
      records.calls.emplace_back(uint32_t{call.correlationId}, uint64_t{call.start});
    }
  }
  std::free(buffer);
}

void startTracing() {
  check(cuptiActivityRegisterCallbacks(requestBuffer, completeBuffer));
  check(cuptiActivityEnable(CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL));
  check(cuptiActivityEnable(CUPTI_ACTIVITY_KIND_RUNTIME));
  check(cuptiActivityEnable(CUPTI_ACTIVITY_KIND_DRIVER));
}

// In launch order. Fails unless there is a record for every launch.
std::vector<Kernel> takeKernels(size_t expected) {
  check(cudaDeviceSynchronize());
  check(cuptiActivityFlushAll(0));
  const std::lock_guard lock(records.mutex);
  std::vector<Kernel> kernels = std::exchange(records.kernels, {});
  if (kernels.size() != expected) throw std::runtime_error("kernel records are missing");
  std::sort(kernels.begin(), kernels.end(),
            [](const Kernel& a, const Kernel& b) { return a.correlationId < b.correlationId; });
  return kernels;
}

double quantile(std::vector<double> values, double fraction) {
  std::sort(values.begin(), values.end());
  return values[static_cast<size_t>(fraction * static_cast<double>(values.size() - 1))];
}

constexpr size_t kBatch = 200;
constexpr size_t kBatches = 250;

// A launch costs more on some cores than on others, so every measurement runs on the same one. The
// libraries start their threads outside this scope, and those stay free.
class OnOneCore {
 public:
  OnOneCore() {
    static const int kCore = sched_getcpu();
    cpu_set_t one;
    CPU_ZERO(&one);
    CPU_SET(kCore, &one);
    sched_getaffinity(0, sizeof all_, &all_);
    sched_setaffinity(0, sizeof one, &one);
  }
  ~OnOneCore() { sched_setaffinity(0, sizeof all_, &all_); }

 private:
  cpu_set_t all_{};
};

struct HostTime {
  double median;
  double mean;
};

// Batches are short enough that the driver's queue never fills, so only the host is measured. The
// median over batches leaves out what a library does only now and then, and the mean keeps it.
HostTime hostTimePerLaunch(cudaStream_t stream, CUevent bareMarker = nullptr) {
  std::vector<double> times;
  for (size_t batch = 0; batch < kBatches; ++batch) {
    const auto start = Clock::now();
    for (size_t i = 0; i < kBatch; ++i) {
      spin<<<1, 32, 0, stream>>>(0);
      if (bareMarker != nullptr) cuEventRecord(bareMarker, stream);
    }
    times.push_back(std::chrono::duration<double, std::nano>(Clock::now() - start).count() /
                    kBatch);
    check(cudaStreamSynchronize(stream));
  }
  return {quantile(times, 0.5), std::accumulate(times.begin(), times.end(), 0.0) / kBatches};
}

void report(const char* name, cudaStream_t stream, CUevent bareMarker = nullptr) {
  const OnOneCore pinned;
  const HostTime time = hostTimePerLaunch(stream, bareMarker);
  std::printf("{\"case\": \"%s\", \"median\": %.0f, \"mean\": %.0f}\n", name, time.median,
              time.mean);
}

void measureOverhead(cudaStream_t stream) {
  cudaEvent_t event = nullptr;
  check(cudaEventCreate(&event));
  hostTimePerLaunch(stream);
  report("event", stream, event);
  report("untraced", stream);
  startTracing();
  hostTimePerLaunch(stream);
  report("traced", stream);
  takeKernels(2 * kBatches * kBatch);
}

void launchInGraph(cudaStream_t stream, size_t count, unsigned long long span) {
  cudaGraph_t graph = nullptr;
  cudaGraphExec_t executable = nullptr;
  check(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
  for (size_t i = 0; i < count; ++i) spin<<<1, 32, 0, stream>>>(span);
  check(cudaStreamEndCapture(stream, &graph));
  check(cudaGraphInstantiate(&executable, graph));
  check(cudaGraphLaunch(executable, stream));
  check(cudaGraphExecDestroy(executable));
  check(cudaGraphDestroy(graph));
}

// idle: each kernel is waited for. busy: all are queued behind a long one. cold: as idle, but the
// thread sleeps before each launch. graph: they are a chain of nodes.
void measureDurations(cudaStream_t stream, const std::string& state, unsigned long long span) {
  const size_t count = state == "cold" ? 20 : 100;
  spin<<<1, 32, 0, stream>>>(state == "busy" ? 3'000'000 : 0);
  if (state == "graph") launchInGraph(stream, count, span);
  for (size_t i = 0; i < count && state != "graph"; ++i) {
    if (state != "busy") check(cudaStreamSynchronize(stream));
    if (state == "cold") std::this_thread::sleep_for(5ms);
    spin<<<1, 32, 0, stream>>>(span);
  }
  const std::vector<Kernel> kernels = takeKernels(count + 1);
  const std::unordered_map<uint32_t, uint64_t> launchStarts(records.calls.begin(),
                                                            records.calls.end());
  std::vector<double> durations;
  size_t early = 0;
  for (const Kernel& kernel : kernels) {
    if (&kernel != kernels.data())
      durations.push_back(static_cast<double>(kernel.end - kernel.start));
    early += kernel.start < launchStarts.at(kernel.correlationId) ? 1 : 0;
  }
  std::printf(
      "{\"state\": \"%s\", \"span\": %llu, \"low\": %.0f, \"median\": %.0f, \"high\": %.0f, "
      "\"early\": %zu}\n",
      state.c_str(), span, quantile(durations, 0.05), quantile(durations, 0.5),
      quantile(durations, 0.95), early);
}

void measureAccuracy(cudaStream_t stream) {
  startTracing();
  for (const char* state : {"idle", "busy", "graph", "cold"}) {
    for (const unsigned long long span : {1'000, 2'000, 5'000, 10'000, 100'000, 1'000'000}) {
      measureDurations(stream, state, span);
    }
  }
}

// Each round saves into a new checkpoint, which includes allocating its storage.
void measureCheckpoint() {
  using tracecup::bench::CUpti_Checkpoint;
  constexpr size_t kBytes = size_t{4} << 30U;
  constexpr int kRounds = 15;
  const tracecup::bench::CheckpointLibrary library;
  char* memory = nullptr;
  CUcontext context = nullptr;
  check(cudaMalloc(&memory, kBytes));
  check(cuCtxGetCurrent(&context));
  const auto timeAfterFilling = [&](int value, auto operation, CUpti_Checkpoint& handle) {
    check(cudaMemset(memory, value, kBytes));
    check(cudaDeviceSynchronize());
    const auto start = Clock::now();
    check(operation(&handle));
    check(cudaDeviceSynchronize());
    return std::chrono::duration<double, std::nano>(Clock::now() - start).count();
  };
  std::vector<double> saves;
  std::vector<double> restores;
  for (int round = 0; round < kRounds; ++round) {
    CUpti_Checkpoint handle{CUpti_Checkpoint_STRUCT_SIZE, context};
    saves.push_back(timeAfterFilling(1, library.save, handle));
    restores.push_back(timeAfterFilling(2, library.restore, handle));
    check(library.free(&handle));
    char last = 0;
    check(cudaMemcpy(&last, memory + kBytes - 1, 1, cudaMemcpyDeviceToHost));
    if (last != 1) throw std::runtime_error("the memory was not restored");
  }
  std::printf("{\"case\": \"Save\", \"median\": %.0f}\n", quantile(saves, 0.5));
  std::printf("{\"case\": \"Restore\", \"median\": %.0f}\n", quantile(restores, 0.5));
}

}  // namespace

int main(int argc, char** argv) try {
  const std::string mode = argc == 2 ? argv[1] : "";
  if (mode != "overhead" && mode != "accuracy" && mode != "checkpoint")
    throw std::runtime_error("give overhead, accuracy or checkpoint");
  cudaDeviceProp device{};
  cudaStream_t stream = nullptr;
  check(cudaGetDeviceProperties(&device, 0));
  check(cudaStreamCreate(&stream));
  const bool isOurs = dlsym(RTLD_DEFAULT, "tracecupGetVersion") != nullptr;
  std::printf("{\"library\": \"%s\", \"device\": \"%s\"}\n", isOurs ? "tracecup" : "nvidia",
              device.name);
  if (mode == "overhead") measureOverhead(stream);
  if (mode == "accuracy") measureAccuracy(stream);
  if (mode == "checkpoint") measureCheckpoint();
  return 0;
} catch (const std::exception& error) {
  std::fprintf(stderr, "tracecup_bench: %s\n", error.what());
  return 1;
}
