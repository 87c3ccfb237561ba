#include "driver/driver.h"
#include "intercept/handlers.h"
#include "model/function.h"
#include "model/image.h"

namespace tracecup::intercept {
namespace {

// The driver may hand the addresses of the unloaded kernels to others.
void unload(ApiCall& call, model::ImageOwner owner) {
  model::forgetImage(owner);
  ++model::handleEpoch;
  call.proceed();
  ++model::handleEpoch;
}

void setAttribute(ApiCall& call) {
  call.proceed();
  ++model::attributeEpoch;
}

void getFunctionOfKernel(ApiCall& call, const cuKernelGetFunction_params& params) {
  CUlibrary library = nullptr;
  CUmodule module = nullptr;
  if (call.proceed() && driver::cuKernelGetLibrary(&library, params.kernel) == CUDA_SUCCESS &&
      driver::cuFuncGetModule(&module, *params.pFunc) == CUDA_SUCCESS) {
    model::shareImage(library, module);
  }
}

}  // namespace

void addModuleHandlers(Handlers& handlers) {
  using enum Handler::When;
  handlers.add<cuModuleLoadData_params, cuModuleLoadDataEx_params>(
      kAlways, [](ApiCall& call, const auto& p) {
        if (call.proceed()) model::rememberImage(*p.module, p.image);
      });
  handlers.add<cuModuleLoadFatBinary_params>(kAlways, [](ApiCall& call, const auto& p) {
    if (call.proceed()) model::rememberImage(*p.module, p.fatCubin);
  });
  handlers.add<cuLibraryLoadData_params>(kAlways, [](ApiCall& call, const auto& p) {
    if (call.proceed()) model::rememberImage(*p.library, p.code);
  });
  handlers.add<cuLibraryGetModule_params>(kAlways, [](ApiCall& call, const auto& p) {
    if (call.proceed()) model::shareImage(p.library, *p.pMod);
  });
  handlers.add<cuKernelGetFunction_params>(
      kAlways, [](ApiCall& call, const auto& p) { getFunctionOfKernel(call, p); });
  handlers.add<cuModuleUnload_params>(kAlways,
                                      [](ApiCall& call, const auto& p) { unload(call, p.hmod); });
  handlers.add<cuLibraryUnload_params>(
      kAlways, [](ApiCall& call, const auto& p) { unload(call, p.library); });
  handlers.addById(CUPTI_DRIVER_TRACE_CBID_cuFuncSetAttribute, kGpuWorkIsTraced, setAttribute);
  handlers.addById(CUPTI_DRIVER_TRACE_CBID_cuKernelSetAttribute, kGpuWorkIsTraced, setAttribute);
}

}  // namespace tracecup::intercept
