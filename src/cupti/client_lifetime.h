#pragma once

#include "client/client.h"

namespace tracecup::cupti {

// Call before turning anything on. Fails if CUDA's entry points cannot be patched.
CUptiResult prepareToEnable();

// Returns the client's buffers and clears its state, and frees it if it is a subscription's. The
// patches stay, so it is safe anywhere.
// `subscription` is the one that it had when the caller chose it.
void finalize(client::Client& client, CUpti_SubscriberHandle subscription);

}  // namespace tracecup::cupti
