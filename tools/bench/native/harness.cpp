#include "bench/native/harness.h"

#include <cuda.h>

#include <algorithm>
#include <cstdio>
#include <numeric>

namespace tracecup::bench {

double median(Samples samples) {
  std::sort(samples.begin(), samples.end());
  return samples.at(samples.size() / 2);
}

double lowestDecile(Samples samples) {
  std::sort(samples.begin(), samples.end());
  return samples.at(samples.size() / 10);
}

double mean(const Samples& samples) {
  return std::accumulate(samples.begin(), samples.end(), 0.0) / static_cast<double>(samples.size());
}

void report(const std::string& name, const Samples& samples) {
  std::string list;
  for (const double sample : samples) list += (list.empty() ? "" : ", ") + std::to_string(sample);
  std::printf("{\"%s\": [%s]}\n", name.c_str(), list.c_str());
}

int OnOneCore::core() {
  static const int kCore = sched_getcpu();
  return kCore;
}

OnOneCore::OnOneCore() {
  cpu_set_t one;
  CPU_ZERO(&one);
  CPU_SET(core(), &one);
  sched_getaffinity(0, sizeof all_, &all_);
  sched_setaffinity(0, sizeof one, &one);
}

OnOneCore::~OnOneCore() { sched_setaffinity(0, sizeof all_, &all_); }

void startDriver() {
  CUcontext context = nullptr;
  check(cuInit(0));
  check(cuDevicePrimaryCtxRetain(&context, 0));
  check(cuCtxSetCurrent(context));
}

}  // namespace tracecup::bench
