// A module is PTX text, of which only the names are read. A library is a module too, and its
// kernels are functions under another type of handle.
#include <cstring>
#include <set>
#include <sstream>

#include "sim.h"

using namespace sim;

namespace {

std::set<const void*>& libraryKernels() {
  static auto* const kKernels = new std::set<const void*>;
  return *kKernels;
}

CUmodule load(const void* image, CUcontext context) {
  require(image != nullptr);
  require(std::strstr(static_cast<const char*>(image), ".version") != nullptr,
          CUDA_ERROR_INVALID_IMAGE);
  CUmod_st module{context};
  std::istringstream text(static_cast<const char*>(image));
  for (std::string word; text >> word;) {
    if (word != ".entry" || !(text >> word)) continue;
    const std::string name = word.substr(0, word.find('('));
    module.functions[name] =
        state().functions.add({name,
                               {{CU_FUNC_ATTRIBUTE_NUM_REGS, 16},
                                {CU_FUNC_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT, -1}}});
    if (context == nullptr) libraryKernels().insert(module.functions[name]);
  }
  return state().modules.add(module);
}

void unload(CUmodule module) {
  for (const auto& [name, function] : state().modules[module].functions) {
    libraryKernels().erase(function);
    state().functions.remove(function);
  }
  state().modules.remove(module);
}

CUfunction find(CUmodule module, const char* name) {
  const auto& functions = state().modules[module].functions;
  require(functions.contains(name), CUDA_ERROR_NOT_FOUND);
  return functions.at(name);
}

CUfunc_st& asFunction(CUfunction handle) {
  require(!libraryKernels().contains(handle), CUDA_ERROR_INVALID_HANDLE);
  return state().functions[handle];
}

CUfunc_st& asKernel(CUkernel handle) {
  require(libraryKernels().contains(handle), CUDA_ERROR_INVALID_HANDLE);
  return state().functions[reinterpret_cast<CUfunction>(handle)];
}

}  // namespace

CUresult cuModuleLoadData(CUmodule* module, const void* image) {
  return answer(module, [&] {
    // As on the real driver, this waits for running kernels and holds up every other call.
    while (now() < busyUntil(currentContext())) {
    }
    return load(image, &currentContext());
  });
}

CUresult cuModuleUnload(CUmodule module) {
  return call([&] { unload(module); });
}

CUresult cuModuleGetFunction(CUfunction* function, CUmodule module, const char* name) {
  return answer(function, [&] { return find(module, name); });
}

CUresult cuLibraryLoadData(CUlibrary* library, const void* image, CUjit_option* /*jitOptions*/,
                           void** /*jitValues*/, unsigned /*jitCount*/,
                           CUlibraryOption* /*options*/, void** /*values*/, unsigned /*count*/) {
  return answer(library, [&] { return reinterpret_cast<CUlibrary>(load(image, nullptr)); });
}

CUresult cuLibraryUnload(CUlibrary library) {
  return call([&] { unload(reinterpret_cast<CUmodule>(library)); });
}

CUresult cuLibraryGetKernel(CUkernel* kernel, CUlibrary library, const char* name) {
  return answer(kernel, [&] {
    return reinterpret_cast<CUkernel>(find(reinterpret_cast<CUmodule>(library), name));
  });
}

CUresult cuFuncGetName(const char** name, CUfunction function) {
  return answer(name, [&] { return asFunction(function).name.c_str(); });
}

CUresult cuKernelGetName(const char** name, CUkernel kernel) {
  return answer(name, [&] { return asKernel(kernel).name.c_str(); });
}

CUresult cuFuncGetAttribute(int* value, CUfunction_attribute attribute, CUfunction function) {
  return answer(value, [&] { return asFunction(function).attributes[attribute]; });
}

CUresult cuFuncSetAttribute(CUfunction function, CUfunction_attribute attribute, int value) {
  return call([&] { asFunction(function).attributes[attribute] = value; });
}

CUresult cuKernelGetAttribute(int* value, CUfunction_attribute attribute, CUkernel kernel,
                              CUdevice /*device*/) {
  return answer(value, [&] { return asKernel(kernel).attributes[attribute]; });
}
