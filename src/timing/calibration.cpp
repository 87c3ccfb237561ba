#include "timing/calibration.h"

#include <algorithm>
#include <array>
#include <memory>
#include <vector>

#include "base/diagnostics.h"
#include "base/format.h"
#include "driver/error.h"
#include "driver/scopes.h"

namespace tracecup::timing {
namespace {

using driver::check;

// Spins for a given time and stores when it started and ended, so its true span is known.
constexpr const char* kSpinPtx = R"(
.version 6.0
.target sm_50
.address_size 64
.visible .entry tracecup_spin(.param .u64 out, .param .u64 nanoseconds) {
  .reg .u64 %out, %wanted, %start, %now, %passed;
  .reg .pred %early;
  mov.u64 %start, %globaltimer;
  ld.param.u64 %wanted, [nanoseconds];
again:
  mov.u64 %now, %globaltimer;
  sub.u64 %passed, %now, %start;
  setp.lt.u64 %early, %passed, %wanted;
  @%early bra again;
  ld.param.u64 %out, [out];
  cvta.to.global.u64 %out, %out;
  st.global.v2.u64 [%out], {%start, %now};
  ret;
})";

constexpr size_t kSamples = 41;
// Long enough that the marker is queued before the kernel ends.
constexpr Nanoseconds kSpin = 8 * kMicrosecond;
// Long enough to queue every sample behind it.
constexpr Nanoseconds kBacklog = 600 * kMicrosecond;
// A constant beyond this shows that the GPU was shared or the thread was held up.
constexpr Nanoseconds kLargestPlausible = 200 * kMicrosecond;

struct Span {
  Nanoseconds start;
  Nanoseconds end;
};

using Samples = std::array<Nanoseconds, kSamples>;

Nanoseconds median(Samples samples) {
  std::nth_element(samples.begin(), samples.begin() + kSamples / 2, samples.end());
  return samples[kSamples / 2];
}

class Bench {
 public:
  Bench(GpuClock& clock, EventPool& events) : clock_(clock), events_(events) {}

  ~Bench() {
    if (stream_ != nullptr) driver::cuStreamSynchronize(stream_);
    if (executable_ != nullptr) driver::cuGraphExecDestroy(executable_);
    if (graph_ != nullptr) driver::cuGraphDestroy(graph_);
    if (spans_ != 0) driver::cuMemFree(spans_);
    if (module_ != nullptr) driver::cuModuleUnload(module_);
    for (CUevent marker : markers_) events_.giveBack(marker);
  }

  Bench(const Bench&) = delete;
  Bench& operator=(const Bench&) = delete;

  Calibration measure() {
    prepare();
    const Nanoseconds dispatch = gapInGraph();
    return {.dispatch = dispatch,
            .idleLead = idleOverhead() - dispatch,
            .busyLead = busyOverhead() - dispatch};
  }

 private:
  void prepare() {
    stream_ = clock_.stream();
    check(stream_ != nullptr ? CUDA_SUCCESS : CUDA_ERROR_OUT_OF_MEMORY);
    check(driver::cuModuleLoadData(&module_, kSpinPtx));
    check(driver::cuModuleGetFunction(&spin_, module_, "tracecup_spin"));
    check(driver::cuMemAlloc(&spans_, (kSamples + 1) * sizeof(Span)));
    for (CUevent& marker : markers_) {
      marker = events_.take();
      check(marker != nullptr ? CUDA_SUCCESS : CUDA_ERROR_OUT_OF_MEMORY);
    }
  }

  // Returns when the launch call did.
  Nanoseconds launchAndMark(size_t slot, Nanoseconds duration) {
    CUdeviceptr out = spans_ + slot * sizeof(Span);
    std::array<void*, 2> arguments{&out, &duration};
    check(driver::cuLaunchKernel(spin_, 1, 1, 1, 1, 1, 1, 0, stream_, arguments.data(), nullptr));
    const Nanoseconds returned = hostNow();
    check(driver::cuEventRecord(markers_.at(slot), stream_));
    return returned;
  }

  std::array<Span, kSamples + 1> finishedSpans() {
    std::array<Span, kSamples + 1> spans{};
    check(driver::cuMemcpyDtoHAsync(spans.data(), spans_, sizeof spans, stream_));
    check(driver::cuStreamSynchronize(stream_));
    return spans;
  }

  Nanoseconds markerTime(size_t slot) {
    const GpuClock::Reading reading = clock_.read(markers_.at(slot), 0);
    check(clock_.isAnchored() ? reading.status : CUDA_ERROR_TIMEOUT);
    return reading.time;
  }

  Nanoseconds gapInGraph() {
    check(driver::cuGraphCreate(&graph_, 0));
    CUgraphNode previous = nullptr;
    for (size_t slot = 0; slot <= kSamples; ++slot) {
      CUdeviceptr out = spans_ + slot * sizeof(Span);
      Nanoseconds duration = kSpin;
      std::array<void*, 2> arguments{&out, &duration};
      CUDA_KERNEL_NODE_PARAMS kernel{};
      kernel.func = spin_;
      kernel.gridDimX = kernel.gridDimY = kernel.gridDimZ = 1;
      kernel.blockDimX = kernel.blockDimY = kernel.blockDimZ = 1;
      kernel.kernelParams = arguments.data();
      CUgraphNode node = nullptr;
      check(driver::cuGraphAddKernelNode(&node, graph_, &previous, slot == 0 ? 0 : 1, &kernel));
      previous = node;
    }
    check(driver::cuGraphInstantiateWithFlags(&executable_, graph_, 0));
    // The first launch also uploads the graph.
    for (int i = 0; i < 2; ++i) check(driver::cuGraphLaunch(executable_, stream_));
    const auto spans = finishedSpans();
    Samples gaps{};
    for (size_t i = 0; i < kSamples; ++i) gaps[i] = spans[i + 1].start - spans[i].end;
    return median(gaps);
  }

  Nanoseconds idleOverhead() {
    clock_.refresh();
    Samples returned{};
    for (size_t slot = 0; slot < kSamples; ++slot) {
      returned[slot] = launchAndMark(slot, kSpin);
      // Polled: the context may be set to sleep in a synchronise, and a cold CPU launches slowly.
      while (driver::cuEventQuery(markers_[slot]) == CUDA_ERROR_NOT_READY) {
      }
    }
    const auto spans = finishedSpans();
    Samples overheads{};
    for (size_t i = 0; i < kSamples; ++i) {
      overheads[i] = markerTime(i) - returned[i] - (spans[i].end - spans[i].start);
    }
    return median(overheads);
  }

  Nanoseconds busyOverhead() {
    for (size_t slot = 0; slot <= kSamples; ++slot)
      launchAndMark(slot, slot == 0 ? kBacklog : kSpin);
    const auto spans = finishedSpans();
    Samples overheads{};
    for (size_t i = 0; i < kSamples; ++i) {
      overheads[i] = markerTime(i + 1) - markerTime(i) - (spans[i + 1].end - spans[i + 1].start);
    }
    return median(overheads);
  }

  GpuClock& clock_;
  EventPool& events_;
  CUstream stream_ = nullptr;
  CUmodule module_ = nullptr;
  CUfunction spin_ = nullptr;
  CUdeviceptr spans_ = 0;
  CUgraph graph_ = nullptr;
  CUgraphExec executable_ = nullptr;
  std::array<CUevent, kSamples + 1> markers_{};
};

bool isPlausible(const Calibration& calibration) {
  return calibration.dispatch >= 0 &&
         std::max({calibration.dispatch, std::abs(calibration.idleLead),
                   std::abs(calibration.busyLead)}) < kLargestPlausible;
}

}  // namespace

std::optional<Calibration> calibrate(CUcontext context, GpuClock& clock, EventPool& events) {
  const Nanoseconds began = hostNow();
  const driver::InContext inContext(context);
  std::string cause = "the GPU was too busy to measure";
  try {
    check(inContext.status());
    const Calibration calibration = Bench(clock, events).measure();
    log(Severity::kDebug,
        formatted("calibrated in {} us: dispatch {} ns, idle lead {} ns, busy lead {} ns",
                  (hostNow() - began) / kMicrosecond, calibration.dispatch, calibration.idleLead,
                  calibration.busyLead));
    if (isPlausible(calibration)) return calibration;
  } catch (const driver::Error& error) {
    cause = error.what();
  }
  warn(formatted("the GPU timer could not be calibrated ({})", cause));
  return std::nullopt;
}

}  // namespace tracecup::timing
