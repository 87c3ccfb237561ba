#pragma once

#include <cuda_runtime_api.h>

#include "dispatch/api_function.h"

namespace tracecup::intercept {

class ApiCall;

// What a function may do to one of the program's graphs, or to what its nodes refer to.
enum class GraphUse : uint8_t {
  kNone,
  kKeepsShape,  // It changes the parameters of a kernel at most.
  kAnyChange,
};

// What a driver function means beyond its callbacks and its API record.
struct Handler {
  enum class When : uint8_t {
    kNever,
    kGpuWorkIsTraced,
    kAnythingIsTraced,
    // For cold calls whose effects must be known if tracing starts later.
    kAlways,
  };

  bool isEmpty() const { return run == nullptr && graphUse == GraphUse::kNone; }

  When when = When::kNever;
  // If it does not call ApiCall::proceed(), the function runs after it.
  void (*run)(ApiCall&) = nullptr;
  // Without it, the lists of allocations and modules would be wrong.
  bool tracksMemory = false;
  // Unless this is kNone, every call is seen, whatever `when` is.
  GraphUse graphUse = GraphUse::kNone;
};

// One patched entry point. Each copy of the runtime has its own for the same function.
struct Site {
  const ApiFunction* function = nullptr;
  // Runs the function as it was.
  void* original = nullptr;
  Handler handler;
  // For a launch function: finds the kernel's name in the `_params` struct.
  const char* (*kernelName)(const Site&, const void* params) = nullptr;
  // For a runtime function: that copy's way from a kernel's host stub to its handle. May be null.
  decltype(cudaGetFuncBySymbol)* resolveStub = nullptr;
};

}  // namespace tracecup::intercept
