// What the tests of the simulated driver's own model share. No library is loaded.
#pragma once

#include <gtest/gtest.h>

#include <chrono>

#include "sim/control.h"
#include "sim/kernels.h"
#include "support/workspace.h"

namespace simulation {

using support::check;

constexpr int64_t kMicrosecond = 1000;
constexpr int64_t kMillisecond = 1'000'000;
// Longer than any test. Only the log is read, so nothing waits for it.
constexpr int64_t kLong = 1'000'000 * kMillisecond;
// Long enough for a busy machine to make a few calls.
constexpr int64_t kWhile = 200 * kMillisecond;

inline int64_t now() {
  return std::chrono::nanoseconds(std::chrono::steady_clock::now().time_since_epoch()).count();
}

struct Launch {
  unsigned blocks = 1;
  unsigned threads = 1;
  unsigned sharedMemory = 0;
  bool isProgrammatic = false;
  CUevent completion = nullptr;
};

class Gpu : public testing::Test, public support::Workspace {
 protected:
  Gpu() {
    const std::string text = std::string(sim::kKernels) +
                             ".entry tracecup_footprint_16() .entry tracecup_footprint_128()";
    check(cuModuleLoadData(&others_, text.c_str()));
    simLogOperations(true);
  }

  CUfunction kernel(const char* name) const {
    CUfunction function = nullptr;
    check(cuModuleGetFunction(&function, others_, name));
    return function;
  }

  static CUstream newStream() {
    CUstream made = nullptr;
    check(cuStreamCreate(&made, CU_STREAM_NON_BLOCKING));
    return made;
  }

  static CUevent newEvent(unsigned flags = CU_EVENT_DISABLE_TIMING) {
    CUevent made = nullptr;
    check(cuEventCreate(&made, flags));
    return made;
  }

  static CUevent record(CUstream on, unsigned flags = CU_EVENT_DISABLE_TIMING) {
    CUevent event = newEvent(flags);
    check(cuEventRecord(event, on));
    return event;
  }

  static CUresult launch(CUfunction function, CUstream on, std::array<int64_t, 2> values,
                         const Launch& how = {}) {
    std::array<CUlaunchAttribute, 2> attributes{};
    attributes[0].id = CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION;
    attributes[0].value.programmaticStreamSerializationAllowed = how.isProgrammatic ? 1 : 0;
#if CUDA_VERSION >= 12030
    attributes[1].id = CU_LAUNCH_ATTRIBUTE_LAUNCH_COMPLETION_EVENT;
    attributes[1].value.launchCompletionEvent.event = how.completion;
#endif
    const CUlaunchConfig config{how.blocks,
                                1,
                                1,
                                how.threads,
                                1,
                                1,
                                how.sharedMemory,
                                on,
                                attributes.data(),
                                how.completion != nullptr ? 2U : 1U};
    std::array<void*, 2> arguments{values.data(), &values[1]};
    return cuLaunchKernelEx(&config, function, arguments.data(), nullptr);
  }

  static sim::Operation last() { return sim::operations().back(); }

  sim::Operation run(int64_t nanoseconds, CUstream on, const Launch& how = {}) const {
    check(launch(spinKernel, on, {0, nanoseconds}, how));
    return last();
  }

  sim::Operation stamp(const char* name, CUstream on, const Launch& how = {}) const {
    check(launch(kernel(name), on, {reinterpret_cast<int64_t>(pinned)}, how));
    return last();
  }

 private:
  CUmodule others_ = nullptr;
};

}  // namespace simulation
