#include <nvtx3/nvToolsExt.h>

void annotateFromC(void) {
  nvtxRangePushA("from C");
  nvtxRangePop();
}
