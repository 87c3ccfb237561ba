// The seam between the generated wrappers and the code that gives calls their meaning.
#pragma once

#include <cupti.h>

#include <cstddef>
#include <cstdint>
#include <span>

#include "patch/hook.h"

namespace tracecup::dispatch {

// One variant of one driver or runtime function.
struct ApiFunction {
  static constexpr size_t kNoStream = SIZE_MAX;

  CUpti_CallbackDomain domain;
  // Past the end of the domain for a driver function that CUPTI has given none.
  CUpti_CallbackId id;
  // The variant for the legacy default stream, which has the same parameters.
  CUpti_CallbackId plainId;
  const char* name;
  // Its name without the suffixes that tell variants apart.
  const char* family;
  // The CUDA version that introduced this variant, or 0 if the headers do not say.
  int version;
  bool usesPerThreadStream;
  bool returnsStatus;
  // Where a driver function's `_params` struct holds a stream.
  size_t streamOffset;
  // Null for an old variant of a runtime function whose parameters the headers no longer give.
  void* wrapper;
  // Calls `original` with the arguments in a driver function's `_params` struct.
  void (*invoke)(void* original, const void* params, void* result);
};

std::span<const ApiFunction> driverFunctions();
std::span<const ApiFunction> runtimeFunctions();

}  // namespace tracecup::dispatch
