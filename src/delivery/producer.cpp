#include "delivery/producer.h"

#include <cstring>
#include <utility>

#include "client/outbox.h"
#include "delivery/collector.h"
#include "delivery/drop.h"
#include "delivery/lifetime.h"
#include "delivery/stall.h"
#include "delivery/worker.h"

namespace tracecup::activity {
namespace {

constexpr const char* kRingStayedFull = "a thread's ring stayed full while the driver was blocked";

}  // namespace

Producer::Producer() : ring_(Collector::instance().addRing()) {
  [[maybe_unused]] static const bool kExpected = expectRecords();
}

Producer::~Producer() {
  ring_->ring.publish();
  ring_->threadEnded = true;
  Worker::instance().wake();
}

void Producer::add(GpuWork& work) {
  // The driver may have been seen up from inside cuInit, before it registered its exit handler.
  [[maybe_unused]] static const bool kAheadOfCuda = finishAtExit();
  const EntryHeader header{static_cast<uint16_t>(sizeof header + work.usedSize()),
                           EntryType::kGpuWork};
  std::byte* entry = append(header.size);
  if (entry == nullptr) return drop(work, kRingStayedFull);
  for (const GpuWork::Recipient& recipient : work.activeRecipients())
    unpublishedClients_.insert(recipient.envelope.client);
  std::memcpy(entry, &header, sizeof header);
  std::memcpy(entry + sizeof header, &work, work.usedSize());
}

std::byte* Producer::appendToFullRing(size_t size) {
  ring_->ring.publish();
  Worker::instance().hurry();
  {
    Stall stall(CUPTI_ACTIVITY_OVERHEAD_CUPTI_BUFFER_FLUSH);
    if (!Collector::instance().makeRoom(*ring_)) {
      stall.forget();  // Its record would find no room either.
      return nullptr;
    }
  }
  return ring_->ring.append(size);
}

void Producer::countDropped(ClientSlot client) {
  Outbox::of(client).countDropped(1, kRingStayedFull);
}

void Producer::publish() {
  hasUnpublished = false;
  // First, or the worker would find the records and ask for a second buffer meanwhile.
  for (const ClientSlot client : std::exchange(unpublishedClients_, {})) {
    Outbox::of(client).ensureBufferRequested();
  }
  ring_->ring.publish();
  Worker::instance().wake();
}

}  // namespace tracecup::activity
