// The lock, the clocks and fault injection.
#include <pthread.h>

#include <algorithm>
#include <chrono>
#include <thread>

#include "sim.h"

namespace sim {
namespace {

struct Function {
  uint64_t calls = 0;
  int successesLeft = 0;
  int failuresLeft = 0;
  CUresult failure = CUDA_SUCCESS;
};

uint64_t allCalls = 0;
thread_local const char* sparedFunction = nullptr;

Function& functionNamed(std::string_view name) {
  static auto* const kFunctions = new std::map<std::string, Function, std::less<>>;
  const auto found = kFunctions->find(name);
  return found != kFunctions->end() ? found->second : (*kFunctions)[std::string(name)];
}

// Counts a call, and gives the failure that a test has planned for it.
CUresult admit(std::string_view name) {
  if (sparedFunction != nullptr && name == sparedFunction) return CUDA_SUCCESS;
  Function& function = functionNamed(name);
  ++function.calls;
  ++allCalls;
  if (function.failuresLeft == 0 || function.successesLeft-- > 0) return CUDA_SUCCESS;
  --function.failuresLeft;
  return function.failure;
}

bool usesGpu(std::string_view name) {
  const std::array prefixes{"cuCtxSynchronize", "cuEvent", "cuGraph",
                            "cuLaunch",         "cuMem",   "cuStream"};
  return std::any_of(prefixes.begin(), prefixes.end(),
                     [&](const char* prefix) { return name.starts_with(prefix); });
}

}  // namespace

State& state() {
  static State* const kState = [] {
    // As with the real driver, CUDA does not work in the child of a process that has started it.
    pthread_atfork([] { state().mutex.lock(); }, [] { state().mutex.unlock(); },
                   [] {
                     state().initialised = false;
                     state().mutex.unlock();
                   });
    return new State;
  }();
  return *kState;
}

CUresult call(const std::function<void()>& body, Needs needs, const char* name) {
  const std::lock_guard lock(state().mutex);
  if (const CUresult planned = admit(name); planned != CUDA_SUCCESS) return planned;
  if (needs == Needs::kInit && state().hasShutDown) return CUDA_ERROR_DEINITIALIZED;
  if (needs == Needs::kInit && !state().initialised) return CUDA_ERROR_NOT_INITIALIZED;
  if (!state().faulted && state().faultsAt != INT64_MAX && now() >= state().faultsAt) {
    // The first call to meet a fault is held up while the driver cleans up.
    std::this_thread::sleep_for(std::chrono::milliseconds(20));
    state().faulted = true;
  }
  if (state().faulted && usesGpu(name)) return CUDA_ERROR_ILLEGAL_ADDRESS;
  CUresult result = CUDA_SUCCESS;
  try {
    body();
  } catch (const Failure& failure) {
    result = failure.result;
  }
  storeDueStamps();
  logReturn();
  return result;
}

CUresult query(const std::function<bool()>& isReady, const char* name) {
  state().mutex.giveWay();
  bool ready = true;
  const CUresult result = call([&] { ready = isReady(); }, Needs::kInit, name);
  return ready ? result : CUDA_ERROR_NOT_READY;
}

int64_t now() {
  return std::chrono::nanoseconds(std::chrono::steady_clock::now().time_since_epoch()).count();
}

int64_t gpuTime(int64_t hostTime) {
  constexpr int64_t kOrigin = 1'000'000'000'000'000;
  constexpr int64_t kOneTickFastIn = 100'000;
  return kOrigin + state().gpuClockOffset + hostTime + hostTime / kOneTickFastIn;
}

void waitUntil(int64_t time) {
  constexpr int64_t kSleepOvershoot = 200'000;
  const bool faults = state().faultsAt < time;
  time = std::min(time, state().faultsAt);
  state().mutex.unlock();
  std::this_thread::sleep_for(std::chrono::nanoseconds(time - now() - kSleepOvershoot));
  while (now() < time) {
  }
  state().mutex.lock();
  require(!faults, CUDA_ERROR_ILLEGAL_ADDRESS);
}

}  // namespace sim

using namespace sim;

void simFail(const char* function, CUresult result, int times) {
  simFailLater(function, 0, result, times);
}

void simSpare(const char* function) { sparedFunction = function; }

void simFailLater(const char* function, int skipped, CUresult result, int times) {
  const std::lock_guard lock(state().mutex);
  functionNamed(function).successesLeft = skipped;
  functionNamed(function).failure = result;
  functionNamed(function).failuresLeft = times;
}

uint64_t simCallCount(const char* function) {
  const std::lock_guard lock(state().mutex);
  return function != nullptr ? functionNamed(function).calls : allCalls;
}

void simSetCapability(int capability) {
  const std::lock_guard lock(state().mutex);
  state().capabilities[0] = capability;
}

void simAdvanceGpuClock(int64_t nanoseconds) {
  const std::lock_guard lock(state().mutex);
  state().gpuClockOffset += nanoseconds;
}

uint64_t simGlobalTimer() {
  const std::lock_guard lock(state().mutex);
  return gpuTime(now());
}

size_t simGraphCount() {
  const std::lock_guard lock(state().mutex);
  return state().graphs.all.size();
}

size_t simEventCount() {
  const std::lock_guard lock(state().mutex);
  return state().events.all.size();
}
