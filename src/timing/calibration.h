// Measures what lies between our markers and the kernel that they time.
#pragma once

#include <optional>

#include "base/clock.h"
#include "timing/gpu_clock.h"
#include "timing/stamp_launcher.h"

namespace tracecup::timing {

struct StampCalibration {
  // How much later the clock puts a kernel's end than an event after the kernel does.
  Nanoseconds tieExcess = 0;
  // From a kernel's end to the stamp that waits for it in a graph.
  Nanoseconds lag = 550;
  // What lies between two enclosing stamps, beyond the kernel's duration.
  Nanoseconds enclosingCost = 550;
  // What each sort of stamp adds to the gap before the next kernel, as `busyLead` is for an event.
  Nanoseconds leadAfterFollowed = 1700;
  Nanoseconds leadAfterEnclosed = 2000;
  // As `lag`, for a stamp that is launched on its own.
  Nanoseconds followingLag = 550;
};

struct Calibration {
  // What starting a kernel costs the GPU untraced. It counts as part of the kernel's duration.
  Nanoseconds dispatch;
  // The rest of the time from a launch call's return to the kernel's marker, on an idle stream.
  Nanoseconds idleLead;
  // The rest of the time from the previous marker to the kernel's, on a backlogged stream.
  Nanoseconds busyLead;
  StampCalibration stamps = {};
};

// The right order of magnitude for a GPU on a PCIe bus. Used until a device has been measured.
inline constexpr Calibration kProvisionalCalibration{900, 5000, 3200};

// Runs a few milliseconds of our own kernels, in a context that is current and has no work.
// Nothing, with a diagnostic, if it fails. `launcher` may be null.
std::optional<Calibration> calibrate(OwnKernels& kernels, StampLauncher* launcher, GpuClock& clock,
                                     EventPool& events);

}  // namespace tracecup::timing
