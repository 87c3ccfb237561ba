// cuGetProcAddress, and the variants of functions for the per-thread default stream.
#include <dlfcn.h>

#include <cstdlib>
#include <set>

#include "sim.h"

using namespace sim;

namespace {

// Every function that has such a variant takes at most eleven integers and pointers.
using Word = uintptr_t;
#define SIM_WORDS \
  Word a, Word b, Word c, Word d, Word e, Word f, Word g, Word h, Word i, Word j, Word k

CUresult withPerThreadDefault(SIM_WORDS, void* function) {
  perThreadDefault = true;
  const CUresult result =
      reinterpret_cast<CUresult (*)(SIM_WORDS)>(function)(a, b, c, d, e, f, g, h, i, j, k);
  perThreadDefault = false;
  return result;
}

void* exported(const std::string& name) {
  static void* const kSelf = dlopen("libcuda.so.1", RTLD_LAZY | RTLD_NOLOAD);
  return dlsym(kSelf, name.c_str());
}

void* lookUp(const std::string& name, int version, bool perThread) {
  // A driver may hand out an address other than its export.
  if (name == "cuLaunchKernel" && !perThread &&
      secure_getenv("SIM_PRIVATE_ENTRY_POINTS") != nullptr) {
    return reinterpret_cast<void*>(&launchKernel);
  }
  if (name == "cuCtxSynchronize" && version < 13000) return exported(name);
  const std::set<std::string> withEdgeData{
      "cuGraphAddDependencies",     "cuGraphAddNode",
      "cuGraphNodeGetDependencies", "cuGraphNodeGetDependentNodes",
      "cuGraphRemoveDependencies",  "cuStreamGetCaptureInfo"};
  if (version < 12030 && withEdgeData.contains(name)) return nullptr;
  for (const char* variant : {"_v4", "_v3", "_v2", ""}) {
    for (const char* suffix : {"_ptsz", "_ptds", ""}) {
      void* address = perThread || *suffix == '\0' ? exported(name + variant + suffix) : nullptr;
      if (address != nullptr) return address;
    }
  }
  return nullptr;
}

}  // namespace

#define SIM_PER_THREAD_VARIANT(function, suffix)                       \
  extern "C" CUresult function##suffix(SIM_WORDS) {                    \
    return withPerThreadDefault(a, b, c, d, e, f, g, h, i, j, k,       \
                                reinterpret_cast<void*>(&(function))); \
  }

SIM_PER_THREAD_VARIANT(cuLaunchKernel, _ptsz)
SIM_PER_THREAD_VARIANT(cuLaunchKernelEx, _ptsz)
SIM_PER_THREAD_VARIANT(cuMemcpyAsync, _ptsz)
SIM_PER_THREAD_VARIANT(cuMemcpyHtoD_v2, _ptds)
SIM_PER_THREAD_VARIANT(cuMemsetD8_v2, _ptds)
SIM_PER_THREAD_VARIANT(cuStreamSynchronize, _ptsz)

CUresult cuGetProcAddress(const char* name, void** address, int version, cuuint64_t flags,
                          CUdriverProcAddressQueryResult* status) {
  // Only to count it and to let it fail: dlsym must not run under the lock.
  if (const CUresult planned = call([] {}, Needs::kNothing)) return planned;
  *address = lookUp(name, version, flags == CU_GET_PROC_ADDRESS_PER_THREAD_DEFAULT_STREAM);
  if (status != nullptr) {
    *status =
        *address != nullptr ? CU_GET_PROC_ADDRESS_SUCCESS : CU_GET_PROC_ADDRESS_SYMBOL_NOT_FOUND;
  }
  return CUDA_SUCCESS;
}
