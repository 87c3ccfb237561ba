#include <cstdlib>

#include "account.h"
#include "describe/describe.h"
#include "support/memories.h"

namespace conformance {
namespace {

void watchModules() {
  watchResources(
      watchDomains({CUPTI_CB_DOMAIN_DRIVER_API}),
      {CUPTI_CBID_RESOURCE_MODULE_LOADED, CUPTI_CBID_RESOURCE_MODULE_UNLOAD_STARTING,
       CUPTI_CBID_RESOURCE_CONTEXT_CREATED, CUPTI_CBID_RESOURCE_CONTEXT_DESTROY_STARTING});
}

CUresult loadPtx(CUlibrary* library) {
  return cuLibraryLoadData(library, support::kVariablesPtx, nullptr, nullptr, 0, nullptr, nullptr,
                           0);
}

void modules() {
  watchModules();
  CUcontext context = nullptr;
  CUmodule module = nullptr;
  CUlibrary library = nullptr;
  CUkernel kernel = nullptr;
  CUdeviceptr address = 0;
  size_t bytes = 0;
  REQUIRE(cuInit(0));
  STEP(cuCtxCreate(&context, nullptr, 0, 0));
  STEP(cuModuleLoad(&module, support::variablesFatBinary().c_str()));
  STEP(cuModuleUnload(module));
  STEP(cuModuleLoadData(&module, support::kVariablesPtx));
  STEP(loadPtx(&library));
  STEP(cuLibraryGetKernel(&kernel, library, "touch"));
  const auto launchPtx = [&] {
    return cuLaunchKernel(reinterpret_cast<CUfunction>(kernel), 1, 1, 1, 1, 1, 1, 0, nullptr,
                          nullptr, nullptr);
  };
  STEP(launchPtx());
  STEP(launchPtx());
  REQUIRE(cuCtxSynchronize());
  STEP(cuLibraryUnload(library));
  REQUIRE(loadPtx(&library));
  STEP(cuLibraryGetGlobal(&address, &bytes, library, "counters"));
  REQUIRE(cuLibraryUnload(library));
  REQUIRE(loadPtx(&library));
  STEP(cuLibraryGetModule(&module, library));
  STEP(cuCtxDestroy(context));
  STEP(cuLibraryUnload(library));
}

void eagerModules() {
  setenv("CUDA_MODULE_LOADING", "EAGER", 1);  // NOLINT(concurrency-mt-unsafe)
  watchModules();
  CUcontext context = nullptr;
  CUlibrary early = nullptr;
  CUlibrary late = nullptr;
  REQUIRE(cuInit(0));
  STEP(loadPtx(&early));
  STEP(cuCtxCreate(&context, nullptr, 0, 0));
  STEP(loadPtx(&late));
  STEP(cuLibraryUnload(early));
}

const Scenario kModules("modules", modules);
const Scenario kEagerModules("eager_modules", eagerModules);

}  // namespace
}  // namespace conformance
