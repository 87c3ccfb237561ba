// How NVTX reaches the library. It takes any non-zero result of these for success.
#include "sources/nvtx/hooks.h"

#include "cupti/guarded.h"
#include "sources/nvtx/extensions.h"

using namespace tracecup;
using namespace tracecup::cupti;

// For an injection library of the client's own, which passes NVTX's call on.
extern "C" CUptiResult cuptiNvtxInitialize2(void* getExportTable) {
  return guarded([&] {
    const bool installed =
        getExportTable != nullptr &&
        nvtx::install(reinterpret_cast<NvtxGetExportTableFunc_t>(getExportTable));
    return installed ? CUPTI_SUCCESS : CUPTI_ERROR_INVALID_PARAMETER;
  });
}

extern "C" int InitializeInjectionNvtx2(void* getExportTable) {
  return cuptiNvtxInitialize2(getExportTable) == CUPTI_SUCCESS ? 1 : 0;
}

// If this fails, NVTX reports every domain as disabled and the Python package records nothing.
extern "C" int InitializeInjectionNvtxExtension(void* module) {
  if (module == nullptr) return 0;
  nvtx::installExtension(*static_cast<const nvtx::ExtensionModule*>(module));
  return 1;
}
