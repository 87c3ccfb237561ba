#include "timing/calibration.h"

#include <algorithm>
#include <array>
#include <vector>

#include "base/diagnostics.h"
#include "base/format.h"
#include "driver/error.h"

namespace tracecup::timing {
namespace {

using driver::check;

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

template <typename Values>
Nanoseconds median(Values values) {
  const auto middle = values.begin() + values.size() / 2;
  std::nth_element(values.begin(), middle, values.end());
  return *middle;
}

class Bench {
 public:
  Bench(OwnKernels& kernels, GpuClock& clock, EventPool& events)
      : kernels_(kernels),
        clock_(clock),
        events_(events),
        stream_(clock.stream()),
        spans_(kernels.deviceMemory, 2 * (kSamples + 1)) {}

  ~Bench() {
    driver::cuStreamSynchronize(stream_);
    for (CUevent marker : markers_) events_.giveBack(marker);
  }

  Bench(const Bench&) = delete;
  Bench& operator=(const Bench&) = delete;

  Calibration measure(StampLauncher* launcher) {
    for (CUevent& marker : markers_) {
      marker = events_.take();
      check(marker != nullptr ? CUDA_SUCCESS : CUDA_ERROR_OUT_OF_MEMORY);
    }
    const Nanoseconds dispatch = gapInGraph();
    return {
        .dispatch = dispatch,
        .idleLead = idleOverhead() - dispatch,
        .busyLead = busyOverhead().value_or(kProvisionalCalibration.busyLead + dispatch) - dispatch,
        .stamps = launcher != nullptr ? measureStamps(*launcher, dispatch) : StampCalibration{}};
  }

 private:
  // Valid until the next call.
  CUDA_KERNEL_NODE_PARAMS spin(size_t slot, Nanoseconds duration) {
    out_ = spans_.words() + 2 * slot;
    duration_ = duration;
    return oneBlock(kernels_.spin, arguments_.data());
  }

  void launch(size_t slot, Nanoseconds duration) {
    void** arguments = spin(slot, duration).kernelParams;
    check(driver::cuLaunchKernel(kernels_.spin, 1, 1, 1, 1, 1, 1, 0, stream_, arguments, nullptr));
  }

  // Returns when the launch call did.
  Nanoseconds launchAndMark(size_t slot, Nanoseconds duration) {
    launch(slot, duration);
    const Nanoseconds returned = hostNow();
    check(driver::cuEventRecord(markers_.at(slot), stream_));
    return returned;
  }

  std::array<Span, kSamples + 1> finishedSpans() {
    std::array<Span, kSamples + 1> spans{};
    check(driver::cuMemcpyDtoHAsync(spans.data(), reinterpret_cast<CUdeviceptr>(spans_.words()),
                                    sizeof spans, stream_));
    check(driver::cuStreamSynchronize(stream_));
    return spans;
  }

  Nanoseconds markerTime(size_t slot) {
    const GpuClock::Reading reading = clock_.read(markers_.at(slot), 0);
    check(clock_.isAnchored() ? reading.status : CUDA_ERROR_TIMEOUT);
    return reading.time;
  }

  Nanoseconds gapInGraph() {
    const driver::OwnGraph graph = driver::createGraph();
    CUgraphNode previous = nullptr;
    for (size_t slot = 0; slot <= kSamples; ++slot)
      previous = addKernel(graph.get(), spin(slot, kSpin), {&previous, slot == 0 ? 0U : 1U});
    const driver::OwnExecutable executable = driver::instantiate(graph.get());
    // The first launch also uploads the graph.
    for (int i = 0; i < 2; ++i) check(driver::cuGraphLaunch(executable.get(), stream_));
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

  // Nothing if the thread was too slow to build a backlog.
  std::optional<Nanoseconds> busyOverhead() {
    std::array<Nanoseconds, kSamples + 1> queued{};
    for (size_t slot = 0; slot <= kSamples; ++slot) {
      launchAndMark(slot, slot == 0 ? kBacklog : kSpin);
      queued[slot] = hostNow();
    }
    const auto spans = finishedSpans();
    std::vector<Nanoseconds> overheads;
    for (size_t i = 0; i < kSamples; ++i) {
      const Nanoseconds reached = markerTime(i);
      // Where the GPU caught up with a slow thread, the gap is the thread's.
      if (queued[i + 1] < reached)
        overheads.push_back(markerTime(i + 1) - reached - (spans[i + 1].end - spans[i + 1].start));
    }
    if (overheads.empty()) return std::nullopt;
    return median(overheads);
  }

  // By the last kernels and their markers. The clock is tied by stamps on an idle stream, which an
  // event follows at another distance.
  Nanoseconds excessOfTie() {
    clock_.tieStamps(kernels_);
    if (!clock_.stampsAreTied()) return 0;
    const auto spans = finishedSpans();
    Samples excesses{};
    for (size_t i = 0; i < kSamples; ++i)
      excesses[i] = clock_.readStamp(spans[i].end, 0) - markerTime(i);
    return median(excesses);
  }

  // Enclosed and followed kernels come in turns of two, behind a long one.
  StampCalibration measureStamps(StampLauncher& launcher, Nanoseconds dispatch) {
    const Nanoseconds excess = excessOfTie();
    std::array<StampPair*, kSamples + 1> pairs{};
    launch(0, 2 * kBacklog);
    for (size_t slot = 0; slot <= kSamples; ++slot) {
      const bool isFollowed = slot % 4 >= 2;
      if (isFollowed) launch(slot, kSpin);
      pairs[slot] =
          isFollowed ? launcher.follow(stream_) : launcher.encloseAlone(spin(slot, kSpin), stream_);
    }
    const StampPair* recent = pairs[kSamples - 3];
    const bool wasBacklogged = recent != nullptr && recent->isAwaited();
    const auto spans = finishedSpans();
    std::array<std::vector<Nanoseconds>, 5> samples;
    auto& [lags, costs, afterEnclosed, afterFollowed, followingLags] = samples;
    const bool allRan = std::find(pairs.begin(), pairs.end(), nullptr) == pairs.end();
    // The first enclosed kernel of each turn only warms up.
    for (size_t i = 1; allRan && i + 2 <= kSamples; i += 4) {
      const Span stamps{static_cast<Nanoseconds>(pairs[i]->start),
                        static_cast<Nanoseconds>(pairs[i]->end)};
      lags.push_back(stamps.end - spans[i].end);
      costs.push_back(lags.back() + spans[i].start - stamps.start - dispatch);
      followingLags.push_back(static_cast<Nanoseconds>(pairs[i + 1]->end) - spans[i + 1].end);
      afterEnclosed.push_back(spans[i + 1].start - spans[i].end - dispatch);
      afterFollowed.push_back(spans[i + 2].start - spans[i + 1].end - dispatch);
    }
    for (StampPair* pair : pairs) {
      if (pair != nullptr) pair->release();
    }
    if (!allRan) return {};
    // The GPU caught up with a slow thread, so the gaps between kernels are the thread's.
    if (!wasBacklogged) return {excess, median(lags), median(costs)};
    return {excess,
            median(lags),
            median(costs),
            median(afterFollowed),
            median(afterEnclosed),
            median(followingLags)};
  }

  OwnKernels& kernels_;
  GpuClock& clock_;
  EventPool& events_;
  CUstream stream_;
  Arena::Block spans_;
  uint64_t* out_ = nullptr;
  Nanoseconds duration_ = 0;
  std::array<void*, 2> arguments_{&out_, &duration_};
  std::array<CUevent, kSamples + 1> markers_{};
};

bool isPlausible(const Calibration& calibration) {
  return calibration.dispatch >= 0 &&
         std::max({calibration.dispatch, std::abs(calibration.idleLead),
                   std::abs(calibration.busyLead), std::abs(calibration.stamps.tieExcess),
                   calibration.stamps.enclosingCost, calibration.stamps.followingLag,
                   calibration.stamps.leadAfterFollowed, calibration.stamps.leadAfterEnclosed}) <
             kLargestPlausible;
}

}  // namespace

std::optional<Calibration> calibrate(OwnKernels& kernels, StampLauncher* launcher, GpuClock& clock,
                                     EventPool& events) {
  const Nanoseconds began = hostNow();
  std::string cause = "the GPU was too busy to measure";
  try {
    const Calibration calibration = Bench(kernels, clock, events).measure(launcher);
    const StampCalibration& stamps = calibration.stamps;
    log(Severity::kDebug,
        formatted("calibrated in {} us: dispatch {} ns, idle lead {} ns, busy lead {} ns; stamps "
                  "lag {} ns and {} ns, cost {} ns to enclose, and lead {} ns and {} ns",
                  (hostNow() - began) / kMicrosecond, calibration.dispatch, calibration.idleLead,
                  calibration.busyLead, stamps.lag, stamps.followingLag, stamps.enclosingCost,
                  stamps.leadAfterFollowed, stamps.leadAfterEnclosed));
    if (isPlausible(calibration)) return calibration;
  } catch (const driver::Error& error) {
    cause = error.what();
  }
  warn(formatted("the GPU timer could not be calibrated ({})", cause));
  return std::nullopt;
}

}  // namespace tracecup::timing
