// What client_binding.py calls. A failure ends the process, with its message.
#include <array>
#include <atomic>
#include <cstdlib>
#include <ctime>
#include <map>
#include <thread>

#include "base/text/demangle.h"
#include "bench/native/client.h"

namespace tracecup::bench {

struct Kernel {
  const char* name;
  uint64_t start;
  uint64_t end;
  uint64_t bound;
  bool isMarked;
  std::array<int32_t, 3> grid;
  int32_t threadsInBlock;
};

namespace {

std::vector<Kernel> kernels;
// Not Python's threads, which would take turns at its lock.
std::vector<std::thread> busyThreads;
std::atomic<bool> staysBusy;
std::atomic<double> busySeconds;
double busySince = 0;

double secondsOn(clockid_t clock) {
  timespec time{};
  clock_gettime(clock, &time);
  return static_cast<double>(time.tv_sec) + static_cast<double>(time.tv_nsec) / 1e9;
}

const char* demangled(const char* name) {
  static std::map<std::string, std::string> known;
  const auto [entry, isNew] = known.try_emplace(name);
  if (isNew) entry->second = demangle(entry->first);
  return entry->second.c_str();
}

}  // namespace

extern "C" {

// Returns whether the library is tracecup.
int benchOpen() {
  openLibrary("libcupti.so." + std::to_string(CUDA_VERSION / 1000));
  return isTracecup() ? 1 : 0;
}

void benchStart() { startRecords(Records::kKeep); }

// The kernels are valid until the next call.
const Kernel* benchStop(size_t* count) {
  kernels.clear();
  for (const Work& work : takeWork()) {
    if (work.kernelName == nullptr) continue;
    kernels.push_back({demangled(work.kernelName), work.start, work.end, work.bound.nanoseconds,
                       work.bound.doubt != TRACECUP_DOUBT_NONE, work.grid, work.threadsInBlock});
  }
  stopRecords();
  *count = kernels.size();
  return kernels.data();
}

void benchStartBusyThreads(int count) {
  staysBusy = true;
  busySeconds = 0;
  busySince = secondsOn(CLOCK_MONOTONIC);
  for (int i = 0; i < count; ++i) {
    busyThreads.emplace_back([] {
      while (staysBusy) {
      }
      busySeconds += secondsOn(CLOCK_THREAD_CPUTIME_ID);
    });
  }
}

double benchStopBusyThreads() {
  staysBusy = false;
  for (std::thread& thread : busyThreads) thread.join();
  const double asked =
      static_cast<double>(busyThreads.size()) * (secondsOn(CLOCK_MONOTONIC) - busySince);
  busyThreads.clear();
  return asked > 0 ? busySeconds / asked : 0;
}

}  // extern "C"

}  // namespace tracecup::bench
