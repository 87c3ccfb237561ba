// Threads that block every signal still take the one with which the C library has them all change
// their user id (see nptl(7)). No program can handle it either, so to borrow it takes nothing away.
#pragma once

#include <sys/types.h>
#include <ucontext.h>

namespace tracecup::patch {

inline constexpr int kUnblockableSignal = 33;

// Has a thread run `handler`, with every signal blocked. False if it cannot. The handler must
// always be the same, since a signal can arrive at any later time.
bool interrupt(pid_t thread, void (*handler)(ucontext_t& interrupted));

}  // namespace tracecup::patch
