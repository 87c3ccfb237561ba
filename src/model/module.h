// The modules and libraries that the program has loaded while the library was there.
#pragma once

#include <cuda.h>

#include <memory>
#include <string>
#include <vector>

#include "model/context.h"
#include "model/image.h"

namespace tracecup::model {

// A CUmodule or a CUlibrary.
using ModuleHandle = const void*;

struct Module {
  bool isLibrary() const { return context == nullptr; }

  ModuleHandle handle = nullptr;
  // Null for a library, which the driver loads into each context that uses it.
  const Context* context = nullptr;
  std::shared_ptr<Image> image;
  // Tells it from a later one with the same handle.
  uint64_t serial = 0;
};

Module rememberModule(ModuleHandle handle, const Context* context, std::shared_ptr<Image> image);
// For the module that holds a library's kernels in one context.
void rememberAlias(CUlibrary library, CUmodule module);
void forgetModule(ModuleHandle handle);
void forgetModulesOf(const Context& context);

// An alias gives its library. The image is null if the handle is not known.
Module moduleOf(ModuleHandle handle);
bool isLoaded(const Module& module);
// The context's own modules and every library, oldest first.
std::vector<Module> modulesIn(const Context& context);

struct Variable {
  const char* name;  // Interned.
  CUdeviceptr address;
  size_t bytes;
};

struct Variables {
  std::vector<Variable> found;
  // Why some may be missing. Empty if none is.
  std::string problem;
};

// This makes the driver load a library that has variables into the context.
Variables variablesOf(const Module& module, const Context& context);

}  // namespace tracecup::model
