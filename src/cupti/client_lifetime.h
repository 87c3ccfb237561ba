#pragma once

#include "client/client.h"

namespace tracecup::cupti {

// Call before turning anything on. Fails if CUDA's entry points cannot be patched.
CUptiResult prepareToEnable();

// Returns the client's buffers and clears its state, and frees it if it is a subscription's. The
// patches stay, so it is safe anywhere.
void finalize(client::Client& client);

}  // namespace tracecup::cupti
