// Measures what lies between the events that we record and the kernel that they time.
#pragma once

#include <optional>

#include "base/clock.h"
#include "timing/gpu_clock.h"

namespace tracecup::timing {

struct Calibration {
  // What starting a kernel costs the GPU untraced. It counts as part of the kernel's duration.
  Nanoseconds dispatch;
  // The rest of the time from a launch call's return to the kernel's marker, on an idle stream.
  Nanoseconds idleLead;
  // The rest of the time from the previous marker to the kernel's, on a backlogged stream.
  Nanoseconds busyLead;
};

// The right order of magnitude for a GPU on a PCIe bus. Used until a device has been measured.
inline constexpr Calibration kProvisionalCalibration{900, 5000, 3200};

// Runs a few milliseconds of our own kernels. Call it only on a context that has no work: loading
// their module waits for every running kernel, and blocks all other threads' launches meanwhile.
// Nothing, with a diagnostic, if it fails.
std::optional<Calibration> calibrate(CUcontext context, GpuClock& clock, EventPool& events);

}  // namespace tracecup::timing
