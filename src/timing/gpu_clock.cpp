#include "timing/gpu_clock.h"

#include <algorithm>
#include <limits>
#include <utility>

#include "driver/error.h"
#include "driver/scopes.h"

namespace tracecup::timing {
namespace {

constexpr Nanoseconds kRefreshInterval = 10 * kMillisecond;
// Elapsed times are 32-bit floats: at this distance from the base they step by 30 ns.
constexpr Nanoseconds kOldestBase = 500 * kMillisecond;
constexpr Nanoseconds kLongestWatch = 200 * kMicrosecond;
// Another process can hold the GPU for milliseconds, and any tie is far better than none.
constexpr Nanoseconds kLongestFirstWatch = 20 * kMillisecond;
// The first observation runs on cold caches, and any one may be interrupted.
constexpr int kObservations = 4;
constexpr Nanoseconds kShortestRateWindow = 50 * kMillisecond;
constexpr Nanoseconds kLongestRateWindow = 2 * kSecond;
// How far the clocks may part between two bases, before and after their rates are known.
constexpr double kUnknownDrift = 1e-3;
constexpr double kKnownDrift = 2e-5;
// Spread over time, so that some find the GPU quiet.
constexpr int kProbes = 16;
constexpr Nanoseconds kProbeInterval = 2 * kMillisecond;
// Raw timestamps are seconds off without a tie, and a dozen processes may have their turns first.
constexpr Nanoseconds kLongestFirstProbe = 60 * kMillisecond;
// Of an elapsed time, as a share of it: the driver may round twice.
constexpr double kFloatError = std::numeric_limits<float>::epsilon();
constexpr Nanoseconds kLargestDoubt = 300;

struct Elapsed {
  CUresult status;
  double nanoseconds;
};

Elapsed elapsed(CUevent from, CUevent to) {
  float milliseconds = 0;
  const CUresult status = driver::cuEventElapsedTime(&milliseconds, from, to);
  return {status, static_cast<double>(milliseconds) * kMillisecond};
}

}  // namespace

CUstream GpuClock::stream() {
  if (stream_ != nullptr) return stream_;
  const driver::InContext inContext(context_);
  int lowest = 0;
  int highest = 0;
  if (inContext.status() != CUDA_SUCCESS) return nullptr;
  driver::cuCtxGetStreamPriorityRange(&lowest, &highest);
  driver::cuStreamCreateWithPriority(&stream_, CU_STREAM_NON_BLOCKING, highest);
  return stream_;
}

void GpuClock::refresh() {
  const Nanoseconds now = hostNow();
  if (now - lastAttempt_ < kRefreshInterval) return;
  lastAttempt_ = now;
  if (isHeldUp()) return;
  if (const auto observed = observeTightest()) adopt(*observed);
}

bool GpuClock::isHeldUp() {
  if (heldUp_ != nullptr) {
    if (driver::cuEventQuery(heldUp_) == CUDA_ERROR_NOT_READY) return true;
    events_.giveBack(std::exchange(heldUp_, nullptr));
  }
  return stream() == nullptr;
}

void GpuClock::tieStamps(OwnKernels& kernels) try {
  if (probesOwed_ == 0 || base_.event == nullptr || stream() == nullptr) return;
  if (!probe_) probe_.emplace(kernels, events_);
  const auto finishProbe = [&](Nanoseconds patience) {
    if (const auto samples = probe_->finish(patience)) learnFrom(*samples);
  };
  if (probe_->isUnderWay()) finishProbe(0);
  const bool isDue = probesOwed_ != 0 && hostNow() - lastProbe_ >= kProbeInterval;
  if (probe_->isUnderWay() || (stampsAreTied_ && !isDue)) return;
  lastProbe_ = hostNow();
  probe_->start(stream_);
  if (!stampsAreTied_) finishProbe(base_.gpuTime ? kLongestFirstWatch : kLongestFirstProbe);
} catch (const driver::Error&) {
  // Whoever reads a stamp sees that it is not tied, and says so.
}

void GpuClock::learnFrom(const TieProbe::Samples& samples) {
  for (const auto& [stamp, event] : samples) {
    const Elapsed since = elapsed(base_.event, event);
    driver::check(since.status);
    if (std::abs(since.nanoseconds) > kOldestBase) return;
    // A slow thread or a busy GPU delays the event, and makes this early. The latest is the best.
    const int64_t gpuTime = stamp - rounded(since.nanoseconds);
    base_.gpuTime = tieIsLowerBound_ ? std::max(*base_.gpuTime, gpuTime) : gpuTime;
    tieIsLowerBound_ = true;
  }
  stampsAreTied_ = true;
  --probesOwed_;
}

void GpuClock::moveBase(Anchor next, std::optional<double> gpuElapsed) {
  const bool isCarried = gpuElapsed && base_.gpuTime;
  if (isCarried) next.gpuTime = *base_.gpuTime + rounded(*gpuElapsed);
  if (!isCarried || *gpuElapsed >= kOldestBase) {
    // Kept early by as much as the float may be off, so that probes need only ever raise it.
    const Nanoseconds doubt = isCarried ? rounded(*gpuElapsed * kFloatError) : 0;
    if (isCarried) *next.gpuTime -= doubt;
    tieIsLowerBound_ &= isCarried;
    stampsAreTied_ &= isCarried && doubt < kLargestDoubt;
    probesOwed_ = kProbes;
  }
  events_.giveBack(std::exchange(base_, next).event);
}

Nanoseconds GpuClock::readStamp(uint64_t stamp, Nanoseconds earliest) {
  const auto gpuTime = static_cast<int64_t>(stamp);
  if (!base_.gpuTime)
    base_.gpuTime = gpuTime - rounded(static_cast<double>(earliest - base_.time) / rate_);
  return base_.time + rounded(static_cast<double>(gpuTime - *base_.gpuTime) * rate_);
}

std::optional<uint64_t> GpuClock::gpuTimeAt(Nanoseconds time) const {
  if (!base_.gpuTime) return std::nullopt;
  return *base_.gpuTime + rounded(static_cast<double>(time - base_.time) / rate_);
}

CUresult GpuClock::health() {
  const CUresult status = stream() != nullptr ? driver::cuStreamQuery(stream_) : CUDA_SUCCESS;
  return status == CUDA_ERROR_NOT_READY ? CUDA_SUCCESS : status;
}

std::optional<GpuClock::Anchor> GpuClock::observe(bool isFirst) {
  CUevent event = events_.take();
  if (event == nullptr) return std::nullopt;
  CUresult status = driver::cuEventRecord(event, stream_);
  if (status == CUDA_SUCCESS) {
    const bool isPatient = isFirst && failuresToAllow_ > 0;
    status = watchEvent(event, isPatient ? kLongestFirstWatch : kLongestWatch);
    if (status == CUDA_SUCCESS) return Anchor{event, hostNow()};
    if (isPatient) --failuresToAllow_;
  }
  if (status == CUDA_ERROR_NOT_READY) {
    events_.giveBack(std::exchange(heldUp_, event));
  } else {
    events_.giveBack(event);
  }
  return std::nullopt;
}

// Every observation is an upper bound on the event's time, so the earliest is the best.
std::optional<GpuClock::Anchor> GpuClock::observeTightest() {
  std::optional<Anchor> best;
  for (int i = 0; i < kObservations; ++i) {
    std::optional<Anchor> next = observe(!anchored_ && !best);
    if (!next) break;
    if (best) {
      const Elapsed between = elapsed(best->event, next->event);
      if (between.status == CUDA_SUCCESS) {
        next->time = std::min<Nanoseconds>(next->time, best->time + rounded(between.nanoseconds));
      }
      events_.giveBack(best->event);
    }
    best = next;
  }
  return best;
}

void GpuClock::adopt(const Anchor& observed) {
  Anchor next = observed;
  const Elapsed since =
      anchored_ ? elapsed(base_.event, next.event) : Elapsed{CUDA_ERROR_UNKNOWN, 0};
  if (since.status == CUDA_SUCCESS && since.nanoseconds < kOldestBase) {
    // Noise only ever makes an observation late, so the base may move later only as drift would.
    const double slack = since.nanoseconds * (rateKnown_ ? kKnownDrift : kUnknownDrift);
    const Nanoseconds latest = base_.time + rounded(since.nanoseconds * rate_ + slack);
    next.time = std::clamp(latest, next.time - kLongestWatch, next.time);
    updateRate(since.nanoseconds, next.time);
  } else {
    windowStart_ = next.time;
    windowGpuElapsed_ = 0;
  }
  moveBase(next, since.status == CUDA_SUCCESS ? std::optional(since.nanoseconds) : std::nullopt);
  anchored_ = true;
}

void GpuClock::updateRate(double gpuElapsed, Nanoseconds hostTime) {
  windowGpuElapsed_ += gpuElapsed;
  const Nanoseconds window = hostTime - windowStart_;
  if (window < (rateKnown_ ? 4 * kShortestRateWindow : kShortestRateWindow)) return;
  const double measured = static_cast<double>(window) / windowGpuElapsed_;
  rate_ = std::clamp(measured, 1 - kUnknownDrift, 1 + kUnknownDrift);
  rateKnown_ = true;
  if (window > kLongestRateWindow) {
    windowStart_ = hostTime;
    windowGpuElapsed_ = 0;
  }
}

GpuClock::Reading GpuClock::read(CUevent event, Nanoseconds earliest) {
  if (base_.event == nullptr) return {driver::cuEventQuery(event), earliest};
  const Elapsed since = elapsed(base_.event, event);
  return {since.status, base_.time + rounded(since.nanoseconds * rate_)};
}

void GpuClock::retire(CUevent event, Nanoseconds time) {
  if (base_.event != nullptr && time - base_.time <= kOldestBase) return events_.giveBack(event);
  const double gpuElapsed = static_cast<double>(time - base_.time) / rate_;
  windowGpuElapsed_ += gpuElapsed;
  moveBase({event, time}, gpuElapsed);
}

}  // namespace tracecup::timing
