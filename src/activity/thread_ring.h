// What a program's thread and the collector share: a ring, and the form of its entries.
#pragma once

#include <atomic>

#include "activity/envelope.h"
#include "activity/ring.h"

namespace tracecup::activity {

// The first eight bytes of an entry.
enum class EntryType : uint64_t {
  kRecord,   // An Envelope and a finished record follow.
  kGpuWork,  // A GpuWork follows, without its unused recipients.
};

struct ThreadRing {
  // Some milliseconds of launches, which is several passes of the worker.
  Ring<size_t{512} << 10U> ring;
  // Set after the thread's last entry has been published.
  std::atomic<bool> threadEnded = false;
};

}  // namespace tracecup::activity
