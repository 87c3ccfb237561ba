// What a library adds to a call that does no GPU work. These run on the simulated driver too.
#include <cuda_runtime_api.h>

#include <algorithm>
#include <atomic>
#include <latch>
#include <thread>

#include "bench/native/client.h"
#include "bench/native/harness.h"

namespace tracecup::bench {
namespace {

constexpr size_t kBatch = 5'000;
constexpr size_t kBatches = 100;
constexpr std::chrono::milliseconds kFloodTime(300);

// The cheapest of calls, which shares nothing between threads.
void callDriver() {
  int version = 0;
  cuDriverGetVersion(&version);
}

void callRuntime() {
  int device = 0;
  cudaGetDevice(&device);
}

Samples timesPerCall(void (*call)()) {
  Samples times;
  for (size_t batch = 0; batch < kBatches; ++batch) {
    const double time = nanosecondsOf([&] {
      for (size_t i = 0; i < kBatch; ++i) call();
    });
    times.push_back(time / kBatch);
  }
  return times;
}

struct Flood {
  size_t calls = 0;
  double timePerCall = 0;
};

// Each thread calls as fast as it can, for long enough that no queue can hide the cost of delivery.
Flood flood(size_t threadCount) {
  std::atomic<bool> stop = false;
  std::atomic<size_t> calls = 0;
  std::latch ready(static_cast<ptrdiff_t>(threadCount + 1));
  std::vector<std::thread> threads;
  while (threads.size() < threadCount) {
    threads.emplace_back([&] {
      ready.arrive_and_wait();
      for (; !stop; calls += kBatch) {
        for (size_t i = 0; i < kBatch; ++i) callDriver();
      }
    });
  }
  ready.arrive_and_wait();
  const double time = nanosecondsOf([&] {
    std::this_thread::sleep_for(kFloodTime);
    stop = true;
    for (std::thread& thread : threads) thread.join();
  });
  return {calls, time * static_cast<double>(threadCount) / static_cast<double>(calls)};
}

}  // namespace

void measureCalls(const std::string& library) {
  startDriver();
  // NVIDIA's runtime does not start on the simulated driver.
  const auto call = cudaFree(nullptr) == cudaSuccess ? callRuntime : callDriver;
  const auto measure = [&] {
    timesPerCall(call);
    const OnOneCore pinned;
    return timesPerCall(call);
  };
  const double bare = lowestDecile(measure());
  loadLibrary(library);
  report("bare", {bare});
  report("loaded", {lowestDecile(measure()) - bare});

  // The mean, so that what a library does only now and then counts too.
  startRecords(Records::kCount);
  report("record", {mean(measure()) - bare});
  stopRecords();
  if (takeCounts().calls < 2 * kBatches * kBatch) throw std::runtime_error("records are missing");

  startCallbacks(call == callRuntime ? CUPTI_CB_DOMAIN_RUNTIME_API : CUPTI_CB_DOMAIN_DRIVER_API);
  report("callbacks", {mean(measure()) - bare});
  if (stopCallbacks() < 4 * kBatches * kBatch) throw std::runtime_error("callbacks are missing");
  report("after", {lowestDecile(measure()) - bare});
}

void measureRing(const std::string& library) {
  loadLibrary(library);
  startDriver();
  startRecords(Records::kCount);
  for (const size_t threads : {1, 8}) {
    Flood made;
    Counts counts;
    takeCounts();
    const double time = nanosecondsOf([&] {
      made = flood(threads);
      counts = takeCounts();
    });
    const std::string suffix = " " + std::to_string(threads);
    report("rate" + suffix, {1e9 * static_cast<double>(counts.calls) / time});
    report("cost" + suffix, {made.timePerCall});
    report("lost" + suffix, {static_cast<double>(made.calls - std::min(made.calls, counts.calls))});
  }
}

}  // namespace tracecup::bench
