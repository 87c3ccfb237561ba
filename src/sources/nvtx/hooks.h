#pragma once

#include "sources/nvtx/types.h"

namespace tracecup::nvtx {

// Fills the function tables of one copy of NVTX: each module that uses it has its own. False if it
// offers no tables.
bool install(NvtxGetExportTableFunc_t getExportTable);

}  // namespace tracecup::nvtx
