// Where a program's thread puts its records. The usual path takes no lock, allocates nothing and
// makes no system call.
#pragma once

#include <memory>
#include <span>

#include "base/per_thread.h"
#include "records/entry.h"
#include "records/gpu_work.h"
#include "records/thread_ring.h"

namespace tracecup::delivery {

class Producer {
 public:
  static Producer& current() { return PerThread<Producer>::get(); }

  Producer();
  ~Producer();
  Producer(const Producer&) = delete;
  Producer& operator=(const Producer&) = delete;

  // Inlined, so that the record is copied by a size that is known.
  [[gnu::always_inline]] void add(const records::Envelope& envelope,
                                  std::span<const std::byte> record) {
    std::byte* entry = append(records::EntryHeader::of(envelope, record).size);
    if (entry == nullptr) return countDropped(envelope.client);
    records::writeEntry(entry, envelope, record);
    unpublishedClients_.insert(envelope.client);
  }
  void add(records::GpuWork& work);

  // Call before a slow driver call that will be followed by its records.
  void prepareForGpuWork() const { ring_->ring.prefetch(sizeof(records::GpuWork)); }

  // Nothing is delivered before this, so that no record overtakes its call's exit callback. It may
  // ask a client for a buffer, so hold no lock.
  static void publishThisThread() {
    if (hasUnpublished) current().publish();
  }
  static void publishWithoutCallingClients() {
    if (!hasUnpublished) return;
    current().unpublishedClients_ = {};
    current().publish();
  }

 private:
  std::byte* append(size_t size) {
    hasUnpublished = true;
    std::byte* entry = ring_->ring.append(size);
    return entry != nullptr ? entry : appendToFullRing(size);
  }
  [[gnu::cold, gnu::noinline]] std::byte* appendToFullRing(size_t size);
  [[gnu::cold, gnu::noinline]] static void countDropped(ClientSlot client);
  void publish();

  // So that a thread which records nothing never gets a ring.
  static inline constinit thread_local bool hasUnpublished = false;

  std::shared_ptr<records::ThreadRing> ring_;
  ClientSet unpublishedClients_;
};

}  // namespace tracecup::delivery
