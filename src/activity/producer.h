// Where a program's thread puts its records. The usual path takes no lock, allocates nothing and
// makes no system call.
#pragma once

#include <memory>
#include <span>

#include "activity/gpu_work.h"
#include "activity/thread_ring.h"

namespace tracecup::activity {

class Producer {
 public:
  static Producer& current();

  Producer();
  ~Producer();
  Producer(const Producer&) = delete;
  Producer& operator=(const Producer&) = delete;

  void add(const Envelope& envelope, std::span<const std::byte> record);
  void add(GpuWork& work);

  // Call before a slow driver call that will be followed by its records.
  void prepareForGpuWork() const { ring_->ring.prefetch(sizeof(GpuWork)); }

  // Nothing is delivered before this, so that no record overtakes its call's exit callback. It may
  // ask a client for a buffer, so hold no lock.
  static void publishThisThread();

 private:
  std::byte* append(EntryType type, size_t size);
  void publish();

  std::shared_ptr<ThreadRing> ring_;
  ClientSet unpublishedClients_;
};

}  // namespace tracecup::activity
