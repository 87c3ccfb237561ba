// The STATE domain, which tells subscribers of the library's diagnostics.
#pragma once

#include "base/diagnostics.h"

namespace tracecup::callback {

// Gives each subscriber the diagnostics that it has not had yet. Inside a callback it does nothing.
[[gnu::cold, gnu::noinline]] void sendNotices();

// Diagnostics arise under locks and on the worker, so they wait for a point like this, at which a
// program's thread holds nothing of ours.
inline void sendNewNotices() {
  // Relaxed: a notice that is missed here goes out at the next such point.
  if (hasNewDiagnostics.load(std::memory_order_relaxed)) sendNotices();
}

}  // namespace tracecup::callback
