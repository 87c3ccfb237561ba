#pragma once

#include "dispatch/api_call.h"

namespace tracecup::intercept {

// Makes the callbacks for the nodes that a driver call has added to a capture, if it has.
[[gnu::noinline]] void announceCapturedNodes(const ApiCall& call);

}  // namespace tracecup::intercept
