#pragma once

#include <span>

#include "model/function.h"
#include "records/layouts.h"

namespace tracecup::records {

// A launch, whichever function made it.
struct Launch {
  CUfunction function = nullptr;
  model::Extent grid{1, 1, 1};
  model::Extent block{1, 1, 1};
  uint32_t sharedBytes = 0;
  CUpti_ActivityLaunchType type = CUPTI_ACTIVITY_LAUNCH_TYPE_REGULAR;
  std::span<const CUlaunchAttribute> attributes;
  // Its stream's or its node's, unless an attribute says otherwise.
  int priority = 0;
  // The oldest functions keep a launch's arguments in the driver.
  bool hasArguments = false;
  void** arguments = nullptr;
  void** extra = nullptr;
};

template <typename Shape>
Launch launchOf(CUfunction function, const Shape& shape,
                CUpti_ActivityLaunchType type = CUPTI_ACTIVITY_LAUNCH_TYPE_REGULAR) {
  return {.function = function,
          .grid = {shape.gridDimX, shape.gridDimY, shape.gridDimZ},
          .block = {shape.blockDimX, shape.blockDimY, shape.blockDimZ},
          .sharedBytes = shape.sharedMemBytes,
          .type = type};
}

// Everything but the ids and times. Only for a launch that the driver has accepted.
GpuRecord kernelRecord(const Launch& launch, const model::Context& context);

}  // namespace tracecup::records
