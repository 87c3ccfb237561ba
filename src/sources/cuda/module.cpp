#include "base/read_file.h"
#include "checkpoint/registry.h"
#include "driver/driver.h"
#include "model/epochs.h"
#include "model/function.h"
#include "sources/cuda/handlers.h"
#include "sources/cuda/interests.h"
#include "sources/cuda/reports/compilation.h"
#include "sources/cuda/reports/module_events.h"
#include "sources/cuda/reports/resource_callbacks.h"
#include "sources/cuda/work/executables.h"
#include "sources/cuda/work/graph_building.h"

namespace tracecup::cuda {
namespace {

using enum When;

void adopt(model::ModuleHandle handle, const model::Context* context, const void* image) {
  const bool keepsCubins = cubinsAreWanted();
  const model::Module module =
      model::rememberModule(handle, context, std::make_shared<model::Image>(image, keepsCubins));
  if (module.isLibrary() && patch::isInAnyModule(image)) checkpoint::addLateLibraryToAll(module);
  noteNewModule(module);
}

void adopt(CUmodule module, const void* image) {
  if (const model::Context* context = model::currentContext())
    adopt(module, &context->owner(), image);
}

void adopt(CUlibrary library, const void* image) { adopt(library, nullptr, image); }

template <typename Handle>
void adoptFile(Handle handle, const char* path) {
  const std::optional<std::string> image = readFile(path);
  adopt(handle, image ? image->c_str() : nullptr);
}

template <typename Adopt>
void loadModule(ApiCall& call, const CUmodule* module, Adopt adoptIt) {
  Compilation compilation;
  if (!proceedWithRoom(call)) return;
  compilation.end();
  adoptIt();
  compilation.reportIfPtx(model::moduleOf(*module), call.correlationId());
}

// The driver may hand the addresses of the unloaded kernels to others.
void unload(ApiCall& call, model::ModuleHandle handle) {
  const model::Module module = model::moduleOf(handle);
  if (module.image && module.handle == handle) noteEndOfModule(module);
  releaseFromExecutables(handle);
  model::forgetModule(handle);
  model::forgetCacheConfigsIn(handle);
  const model::Destruction destruction(model::Destruction::Of::kModule);
  call.proceed();
}

// cuDNN sets the same values before every launch, and a change has all functions read again.
void setAttribute(ApiCall& call, CUfunction function, CUdevice device,
                  CUfunction_attribute attribute, int value) {
  if (call.proceed() && !model::isSetAlready(function, device, attribute, value))
    model::noteAttributesMayHaveChanged();
}

void adoptModuleOf(CUlibrary library, CUmodule module) {
  model::rememberAlias(library, module);
  noteUseOfLibrary(library, model::currentContext());
}

void getFunctionOfKernel(ApiCall& call, const cuKernelGetFunction_params& params) {
  // PyTorch's libraries ask again before each launch of some kernels, traced or not.
  if (!call.proceed() || !model::isFirstSight(*params.pFunc)) return;
  CUlibrary library = nullptr;
  CUmodule module = nullptr;
  if (driver::cuKernelGetLibrary(&library, params.kernel) == CUDA_SUCCESS &&
      driver::cuFuncGetModule(&module, *params.pFunc) == CUDA_SUCCESS) {
    adoptModuleOf(library, module);
  }
}

void addLibraryHandlers(Handlers& handlers) {
  handlers.add<cuLibraryLoadData_params>(kAlways, [](ApiCall& call, const auto& p) {
    if (call.proceed()) adopt(*p.library, p.code);
  });
  handlers.add<cuLibraryLoadFromFile_params>(kAlways, [](ApiCall& call, const auto& p) {
    if (call.proceed()) adoptFile(*p.library, p.fileName);
  });
  handlers.add<cuLibraryGetModule_params>(kAlways, [](ApiCall& call, const auto& p) {
    if (call.proceed()) adoptModuleOf(p.library, *p.pMod);
  });
  handlers.add<cuKernelGetFunction_params>(
      kAlways, [](ApiCall& call, const auto& p) { getFunctionOfKernel(call, p); });
  handlers.add<cuLibraryGetGlobal_params, cuLibraryGetManaged_params>(
      kAnythingIsTraced, [](ApiCall& call, const auto& p) {
        if (modulesAreWatched() && call.proceed())
          noteUseOfLibrary(p.library, model::currentContext());
      });
  handlers.add<cuLibraryUnload_params>(
      kAlways, [](ApiCall& call, const auto& p) { unload(call, p.library); });
}

}  // namespace

void addModuleHandlers(Handlers& handlers) {
  addLibraryHandlers(handlers);
  handlers.add<cuModuleLoadData_params, cuModuleLoadDataEx_params>(
      kAlways, [](ApiCall& call, const auto& p) {
        loadModule(call, p.module, [&] { adopt(*p.module, p.image); });
      });
  handlers.add<cuModuleLoadFatBinary_params>(kAlways, [](ApiCall& call, const auto& p) {
    loadModule(call, p.module, [&] { adopt(*p.module, p.fatCubin); });
  });
  handlers.add<cuModuleLoad_params>(kAlways, [](ApiCall& call, const auto& p) {
    loadModule(call, p.module, [&] { adoptFile(*p.module, p.fname); });
  });
  handlers.add<cuModuleUnload_params>(kAlways,
                                      [](ApiCall& call, const auto& p) { unload(call, p.hmod); });
  handlers.add<cuFuncSetCacheConfig_params>(kAlways, [](ApiCall& call, const auto& p) {
    if (call.proceed()) model::noteCacheConfig(p.hfunc, p.config);
  });
  handlers.add<cuKernelSetCacheConfig_params>(kAlways, [](ApiCall& call, const auto& p) {
    if (call.proceed()) model::noteCacheConfig(reinterpret_cast<CUfunction>(p.kernel), p.config);
  });
  handlers.add<cuFuncSetAttribute_params>(kGpuWorkIsTraced, [](ApiCall& call, const auto& p) {
    const model::Context* context = model::currentContext();
    setAttribute(call, p.hfunc, context != nullptr ? context->device : CU_DEVICE_INVALID, p.attrib,
                 p.value);
  });
  handlers.add<cuKernelSetAttribute_params>(kGpuWorkIsTraced, [](ApiCall& call, const auto& p) {
    setAttribute(call, reinterpret_cast<CUfunction>(p.kernel), p.dev, p.attrib, p.val);
  });
}

}  // namespace tracecup::cuda
