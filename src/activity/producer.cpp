#include "activity/producer.h"

#include <cstring>
#include <utility>

#include "activity/collector.h"
#include "activity/graph_nodes.h"
#include "activity/lifetime.h"
#include "activity/outbox.h"
#include "activity/worker.h"
#include "timing/bracket.h"
#include "timing/timeline.h"

namespace tracecup::activity {

Producer::Producer() : ring_(Collector::instance().addRing()) {
  [[maybe_unused]] static const bool kAheadOfClients = finishAtExit();
}

Producer::~Producer() {
  ring_->ring.publish();
  ring_->threadEnded = true;
  Worker::instance().wake();
}

void Producer::add(GpuWork& work) {
  // CUDA is up by now, so its own exit handlers are registered.
  [[maybe_unused]] static const bool kAheadOfCuda = finishAtExit();
  const EntryHeader header{static_cast<uint16_t>(sizeof header + work.usedSize()),
                           EntryType::kGpuWork};
  std::byte* entry = append(header.size);
  for (const GpuWork::Recipient& recipient : work.activeRecipients()) {
    unpublishedClients_.insert(recipient.envelope.client);
    if (entry == nullptr) countDropped(recipient.envelope.client);
  }
  if (entry != nullptr) {
    std::memcpy(entry, &header, sizeof header);
    std::memcpy(entry + sizeof header, &work, work.usedSize());
  } else if (!work.sharesMarkers) {
    delete work.nodes;
    timing::discard(work.markers);
    timing::Timeline::breakAll();
  }
}

std::byte* Producer::appendToFullRing(size_t size) {
  ring_->ring.publish();
  return Collector::instance().makeRoom(*ring_) ? ring_->ring.append(size) : nullptr;
}

void Producer::countDropped(ClientSlot client) {
  Outbox::of(client).countDropped(1, "a thread's ring stayed full while the driver was blocked");
}

void Producer::publish() {
  hasUnpublished = false;
  ring_->ring.publish();
  Worker::instance().wake();
  for (const ClientSlot client : std::exchange(unpublishedClients_, {})) {
    Outbox::of(client).ensureBufferRequested();
  }
}

}  // namespace tracecup::activity
