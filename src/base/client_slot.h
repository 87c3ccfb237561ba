// Every layer keeps its share of a client's state under the client's slot.
#pragma once

#include <cstdint>

namespace tracecup {

using ClientSlot = uint8_t;

inline constexpr ClientSlot kMaxClients = 4;

// The client of programs that know only CUPTI's global API.
inline constexpr ClientSlot kClassicClient = 0;

// The client that this thread's CUPTI calls act on. During a callback, the one being called.
inline constinit thread_local ClientSlot currentClient = kClassicClient;

}  // namespace tracecup
