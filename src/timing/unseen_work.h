#pragma once

#include <cstdint>

namespace tracecup::timing {

// Says that work may have reached any stream without the timer seeing it.
void noteUnseenWork();

// Changes with each such call.
uint64_t unseenWorkEpoch();

}  // namespace tracecup::timing
