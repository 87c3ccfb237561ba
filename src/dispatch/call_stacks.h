// Which calls have their stack read, and for whom.
#pragma once

#include <cstdint>

#include "records/client_slot.h"
#include "tables/effects.h"

namespace tracecup::dispatch {

// For a source's followClients(). Returns whether calls must be seen for the sake of a capture.
bool setStackReader(uint32_t (*read)(), ClientSet ofCalls, bool ofNodes);

bool nodesKeepStacks();
ClientSet clientsWithStacks();

// Of the calling thread. 0 if nobody wants it of a driver function with these effects.
uint32_t stackForCall(tables::Effects effects);

}  // namespace tracecup::dispatch
