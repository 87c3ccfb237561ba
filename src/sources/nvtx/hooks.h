#pragma once

#include "sources/nvtx/types.h"

namespace tracecup::nvtx {

// Fills the function tables of one copy of NVTX: each module that uses it has its own. False if it
// offers no tables.
bool install(NvtxGetExportTableFunc_t getExportTable);

// What serves NVTX's own calls in a domain, with their records and callbacks.
struct CoreCalls {
  void (*mark)(nvtxDomainHandle_t, const nvtxEventAttributes_t*);
  int (*push)(nvtxDomainHandle_t, const nvtxEventAttributes_t*);
  int (*pop)(nvtxDomainHandle_t);
  nvtxRangeId_t (*start)(nvtxDomainHandle_t, const nvtxEventAttributes_t*);
  void (*end)(nvtxDomainHandle_t, nvtxRangeId_t);
};

const CoreCalls& coreCalls();

}  // namespace tracecup::nvtx
