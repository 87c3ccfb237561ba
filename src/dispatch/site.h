#pragma once

#include <cuda_runtime_api.h>

#include <atomic>
#include "dispatch/api_function.h"
#include "tables/effects.h"

namespace tracecup::dispatch {

class ApiCall;

// What a source does about a function, beyond its callbacks and its API record.
struct Handler {
  bool isEmpty() const { return run == nullptr && before == nullptr && after == nullptr; }

  // Runs first, whatever `onlyIf` says.
  void (*before)() = nullptr;
  // If it does not call ApiCall::proceed(), the function runs after it.
  void (*run)(ApiCall&) = nullptr;
  // Runs after the function, and before the exit callbacks.
  void (*after)(const ApiCall&) = nullptr;
  // If there is one, `run` is left out while it is false.
  const std::atomic<bool>* onlyIf = nullptr;
  // Otherwise calls are seen only while something is traced.
  bool seesEveryCall = false;
};

// One patched entry point. Each copy of the runtime has its own for the same function.
struct Site {
  const ApiFunction* function = nullptr;
  // Runs the function as it was.
  void* original = nullptr;
  Handler handler;
  tables::Effects effects;
  // For a launch function: finds the kernel's name in the `_params` struct.
  const char* (*kernelName)(const Site&, const void* params) = nullptr;
  // For a runtime function: that copy's way from a kernel's host stub to its handle. May be null.
  decltype(cudaGetFuncBySymbol)* resolveStub = nullptr;
};

}  // namespace tracecup::dispatch
