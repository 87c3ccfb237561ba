// What it takes to load and start a library, and the memory that it holds while it traces.
#include <unistd.h>

#include <fstream>

#include "bench/native/client.h"
#include "bench/native/harness.h"
#include "bench/native/kernels.h"

namespace tracecup::bench {
namespace {

constexpr size_t kLaunchesBetweenWaits = 500;
constexpr size_t kShortRun = 100;

struct Memory {
  static Memory inUse() {
    size_t mapped = 0;
    size_t resident = 0;
    std::ifstream("/proc/self/statm") >> mapped >> resident;
    size_t free = 0;
    size_t total = 0;
    check(cudaMemGetInfo(&free, &total));
    return {static_cast<double>(resident * getpagesize()), static_cast<double>(total - free)};
  }

  double host;
  double device;
};

void launchBatches(cudaStream_t stream, size_t batches) {
  for (size_t batch = 0; batch < batches; ++batch) {
    for (size_t i = 0; i < kLaunchesBetweenWaits; ++i) spin(stream, 0);
    check(cuCtxSynchronize());
  }
}

}  // namespace

void measureFootprint(const std::string& library) {
  cudaStream_t stream = newStream();
  launchBatches(stream, kShortRun);
  const Memory bare = Memory::inUse();
  report("load", {nanosecondsOf([&] {
           loadLibrary(library);
           startRecords(Records::kCount);
         })});

  launchBatches(stream, kShortRun);
  const Memory early = Memory::inUse();
  launchBatches(stream, 9 * kShortRun);
  const Memory late = Memory::inUse();
  if (takeCounts().work != 10 * kShortRun * kLaunchesBetweenWaits)
    throw std::runtime_error("GPU records are missing");
  report("host", {early.host - bare.host});
  report("device", {early.device - bare.device});
  report("growth", {late.host - early.host + late.device - early.device});
}

}  // namespace tracecup::bench
