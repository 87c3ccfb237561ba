// A client that stays subscribed to the end, and prints what it hears once the process is exiting.
// It does what its arguments say, in order. After "at-exit", the next one is an exit handler.
#include <cuda_runtime_api.h>
#include <cupti.h>
#include <dlfcn.h>
#include <nvtx3/nvToolsExt.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <map>
#include <string>
#include <thread>
#include <vector>

#include "cli/probe_kernels.h"

namespace {

using namespace std::chrono_literals;

// The first are CUPTI's domains.
constexpr std::array kCalls{"none", "driver", "runtime", "resource", "synchronize",
                            "nvtx", "state",  "clock",   "buffer"};
constexpr unsigned kClock = 7;
constexpr unsigned kBuffer = 8;

// None of these has a destructor.
std::atomic<bool> clientIsGone = false;
std::atomic<bool> expectsCalls = false;
std::atomic<unsigned> heard = 0;
std::atomic<unsigned> callThatConstructs = 0;
std::atomic<size_t> bufferSize = size_t{1} << 20U;
std::atomic<std::chrono::milliseconds> nextDelay{0ms};
std::atomic<bool> isDelaying = false;
std::atomic<int> timedKernels = 0;
CUcontext context = nullptr;
CUfunction spin = nullptr;

void require(bool condition, const char* what) {
  if (condition) return;
  dprintf(STDERR_FILENO, "exiting: %s failed\n", what);
  std::_Exit(99);
}

void constructClient() {
  struct Client {
    ~Client() {
      clientIsGone = true;
      dprintf(STDOUT_FILENO, "destroyed\n");
      std::this_thread::sleep_for(100ms);  // Time for another thread to call.
    }
  };
  static const Client kClient;
}

void hear(unsigned call) {
  if (call == callThatConstructs) constructClient();
  heard |= 1U << call;
  if (clientIsGone && !expectsCalls) dprintf(STDOUT_FILENO, "unexpected %s\n", kCalls.at(call));
}

uint64_t now() {
  return std::chrono::nanoseconds(std::chrono::system_clock::now().time_since_epoch()).count();
}

// Half the rate of the default clock, so that a time shows which clock it is on.
uint64_t readClock() {
  hear(kClock);
  return now() / 2;
}

void requestBuffer(uint8_t** buffer, size_t* size, size_t* mostRecords) {
  hear(kBuffer);
  *size = bufferSize;
  *buffer = static_cast<uint8_t*>(std::malloc(*size));
  *mostRecords = 0;
}

void completeBuffer(CUcontext /*context*/, uint32_t /*stream*/, uint8_t* buffer, size_t /*size*/,
                    size_t validSize) {
  constexpr uint64_t kHalfAMinute = 30'000'000'000;
  hear(kBuffer);
  CUpti_Activity* record = nullptr;
  while (cuptiActivityGetNextRecord(buffer, validSize, &record) == CUPTI_SUCCESS) {
    if (record->kind != CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL) continue;
    const auto& kernel = *reinterpret_cast<const CUpti_ActivityKernel9*>(record);
    if (kernel.start < kernel.end && now() / 2 - kernel.start < kHalfAMinute) ++timedKernels;
  }
  std::free(buffer);
  if (const auto delay = nextDelay.exchange(0ms); delay != 0ms) {
    isDelaying = true;
    std::this_thread::sleep_for(delay);
  }
}

void subscribe() {
  CUpti_SubscriberHandle handle = nullptr;
  const auto callback = [](void*, CUpti_CallbackDomain domain, CUpti_CallbackId, const void*) {
    hear(domain);
  };
  require(cuptiSubscribe(&handle, callback, nullptr) == 0 && cuptiEnableAllDomains(1, handle) == 0,
          "subscribing");
  cuptiEnableDomain(1, handle, CUPTI_CB_DOMAIN_NVTX);
  require(cuptiActivityRegisterTimestampCallback(readClock) == 0 &&
              cuptiActivityRegisterCallbacks(requestBuffer, completeBuffer) == 0,
          "registering");
  for (const auto kind : {CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL, CUPTI_ACTIVITY_KIND_DRIVER,
                          CUPTI_ACTIVITY_KIND_RUNTIME, CUPTI_ACTIVITY_KIND_MARKER})
    require(cuptiActivityEnable(kind) == 0, "enabling");
}

// The runtime is the context's only user, so its release at exit is the last.
void start() {
  CUmodule module = nullptr;
  require(cudaDeviceSynchronize() == 0 && cuCtxGetCurrent(&context) == 0 &&
              cuModuleLoadData(&module, tracecup::demo::kKernels) == 0 &&
              cuModuleGetFunction(&spin, module, "spin") == 0,
          "starting CUDA");
}

int launch(std::chrono::nanoseconds duration) {
  CUdeviceptr noSpan = 0;
  std::array<void*, 2> arguments{&noSpan, &duration};
  return cuLaunchKernel(spin, 1, 1, 1, 1, 1, 1, 0, nullptr, arguments.data(), nullptr);
}

int useStream() {
  CUstream stream = nullptr;
  cuCtxSetCurrent(context);
  const CUresult result = cuStreamCreate(&stream, 0);
  return result != CUDA_SUCCESS ? result : cuStreamDestroy(stream);
}

// Leaves the library's thread inside a callback, with records for many more buffers.
void holdUpDelivery(std::chrono::milliseconds delay) {
  nextDelay = delay;
  for (int i = 0; i < 200; ++i) launch(0ns);
  require(cuCtxSynchronize() == 0, "cuCtxSynchronize");
  while (!isDelaying) std::this_thread::sleep_for(1ms);
}

void keepCalling() {
  std::thread([] {
    for (;; std::this_thread::sleep_for(100us)) useStream();
  }).detach();
}

// Each returns its result.
const std::map<std::string, int (*)()>& calls() {
  static const auto* const kAll = new std::map<std::string, int (*)()>{
      {"launch", [] { return launch(1us); }},
      {"launch-long", [] { return launch(30ms); }},
      {"sync", []() -> int { return cudaDeviceSynchronize(); }},
      {"stream", useStream},
      {"stream-on-thread",
       [] {
         int result = 0;
         std::thread([&] { result = useStream(); }).join();
         return result;
       }},
      {"release", []() -> int { return cuDevicePrimaryCtxRelease(0); }},
      {"mark", [] { return nvtxMarkA("mark"), 0; }},
      {"warn", []() -> int { return cuptiActivityEnable(CUPTI_ACTIVITY_KIND_OPENACC_DATA); }},
      {"flush", [] { return cuptiActivityFlushAll(1) == 0 ? timedKernels.load() : -1; }},
  };
  return *kAll;
}

const std::map<std::string, void (*)()>& steps() {
  static const auto* const kAll = new std::map<std::string, void (*)()>{
      {"client", constructClient},
      {"client-in-callback", [] { callThatConstructs = CUPTI_CB_DOMAIN_SYNCHRONIZE; }},
      {"subscribe", subscribe},
      {"start", start},
      {"small-buffers", [] { bufferSize = 1024; }},
      {"slow-delivery", [] { holdUpDelivery(50ms); }},
      {"stuck-delivery", [] { holdUpDelivery(1050ms); }},
      {"keep-calling", keepCalling},
      {"pause", [] { std::this_thread::sleep_for(100ms); }},
      {"exit-on-thread", [] { std::thread(std::exit, 0).join(); }},
  };
  return *kAll;
}

// When a library asks for a buffer, or has something to say of itself, is its own affair.
void callAndReport(int /*status*/, void* word) {
  const std::string name = static_cast<const char*>(word);
  if (steps().contains(name)) return steps().at(name)();
  heard = 0;
  expectsCalls = true;
  std::string line = name + " " + std::to_string(calls().at(name)());
  expectsCalls = false;
  for (unsigned call = 0; call < kBuffer && name != "flush"; ++call)
    if ((heard >> call & 1U) != 0) line += std::string(" ") + kCalls.at(call);
  dprintf(STDOUT_FILENO, "%s\n", line.c_str());
}

char* afterRuntime = nullptr;

// A static runtime has been destroyed by now.
[[gnu::destructor]] void callAfterRuntime() {
  if (afterRuntime != nullptr) callAndReport(0, afterRuntime);
}

}  // namespace

int main(int /*argc*/, char** word) {
  const bool isTracecup = dlsym(RTLD_DEFAULT, "tracecupGetVersion") != nullptr;
  dprintf(STDOUT_FILENO, "%s\n", isTracecup ? "tracecup" : "nvidia");
  while (*++word != nullptr) {
    const std::string name = *word;
    if (name == "at-exit") {
      on_exit(callAndReport, *++word);
    } else if (name == "after-runtime") {
      afterRuntime = *++word;
    } else if (steps().contains(name)) {
      steps().at(name)();
    } else {
      require(calls().at(name)() == 0, *word);
    }
  }
}
