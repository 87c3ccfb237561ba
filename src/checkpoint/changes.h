// CUPTI_CHECKPOINT_OPT_TRANSFER: which parts of the memory differ from their copies.
#pragma once

#include <span>
#include <vector>

#include "checkpoint/region.h"

namespace tracecup::checkpoint {

// Blocks of 1 MiB are compared. Arrays, pinned memory and what is left of a region are taken to
// have changed. The context must be current and idle. Throws driver::Error.
std::vector<Piece> changedParts(std::span<const Piece> pieces);

}  // namespace tracecup::checkpoint
