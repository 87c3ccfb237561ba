#include <nvtx3/nvToolsExt.h>

void annotateFromC(void) {
  nvtxRangePushA("from C");
  nvtxRangePop();
}

void createDomain(const char* name) { nvtxDomainCreateA(name); }
