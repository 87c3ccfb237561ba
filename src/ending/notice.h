// Tells clients that the process is about to end without running its exit handlers.
//
// The thread that ends it may be in a signal handler, and hold any lock. So it only wakes a thread
// of ours, which calls the clients, and waits a limited time for that.
#pragma once

#include <tracecup/tracecup.h>

#include "base/clock.h"

namespace tracecup::ending {

inline constexpr Nanoseconds kLongestNotice = 2 * kSecond;

// Starts that thread, once in each process. Throws std::system_error.
void prepareNotice();
// False in a child, even one that shares its parent's memory.
bool noticeIsPrepared();
// Safe in a signal handler. False if the clients are not done when patience runs out. After the
// whole of the longest wait, it does not wait again while they are stuck.
bool giveNotice(TracecupEnding how, int signal = 0, Nanoseconds patience = kLongestNotice) noexcept;

}  // namespace tracecup::ending
