// What a program's thread and the collector share.
#pragma once

#include <atomic>

#include "records/ring.h"

namespace tracecup::records {

struct ThreadRing {
  // Some milliseconds of launches, which is several passes of the worker.
  Ring<size_t{512} << 10U> ring;
  // Set after the thread's last entry has been published.
  std::atomic<bool> threadEnded = false;
};

}  // namespace tracecup::records
