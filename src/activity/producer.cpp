#include "activity/producer.h"

#include <cstring>
#include <utility>

#include "activity/collector.h"
#include "activity/graph_nodes.h"
#include "activity/lifetime.h"
#include "activity/outbox.h"
#include "activity/worker.h"
#include "base/per_thread.h"
#include "timing/bracket.h"
#include "timing/timeline.h"

namespace tracecup::activity {
namespace {

constexpr const char* kRingFull = "a thread's ring stayed full while the driver was blocked";

// So that a thread which records nothing never gets a ring.
constinit thread_local bool hasUnpublished = false;

}  // namespace

Producer& Producer::current() { return PerThread<Producer>::get(); }

Producer::Producer() : ring_(Collector::instance().addRing()) {
  [[maybe_unused]] static const bool kAheadOfClients = finishAtExit();
}

Producer::~Producer() {
  ring_->ring.publish();
  ring_->threadEnded = true;
  Worker::instance().wake();
}

void Producer::add(const Envelope& envelope, std::span<const std::byte> record) {
  std::byte* body = append(EntryType::kRecord, sizeof envelope + record.size());
  if (body == nullptr) return Outbox::of(envelope.client).countDropped(1, kRingFull);
  std::memcpy(body, &envelope, sizeof envelope);
  std::memcpy(body + sizeof envelope, record.data(), record.size());
  unpublishedClients_.insert(envelope.client);
}

void Producer::add(GpuWork& work) {
  // CUDA is up by now, so its own exit handlers are registered.
  [[maybe_unused]] static const bool kAheadOfCuda = finishAtExit();
  std::byte* body = append(EntryType::kGpuWork, work.usedSize());
  for (const GpuWork::Recipient& recipient : work.activeRecipients()) {
    unpublishedClients_.insert(recipient.envelope.client);
    if (body == nullptr) Outbox::of(recipient.envelope.client).countDropped(1, kRingFull);
  }
  if (body != nullptr) {
    std::memcpy(body, &work, work.usedSize());
  } else if (!work.sharesMarkers) {
    delete work.nodes;
    timing::discard(work.markers);
    timing::Timeline::breakAll();
  }
}

std::byte* Producer::append(EntryType type, size_t size) {
  std::byte* entry = ring_->ring.append(sizeof type + size);
  if (entry == nullptr) [[unlikely]] {
    ring_->ring.publish();
    if (!Collector::instance().makeRoom(*ring_)) return nullptr;
    entry = ring_->ring.append(sizeof type + size);
  }
  std::memcpy(entry, &type, sizeof type);
  hasUnpublished = true;
  return entry + sizeof type;
}

void Producer::publishThisThread() {
  if (std::exchange(hasUnpublished, false)) current().publish();
}

void Producer::publish() {
  ring_->ring.publish();
  Worker::instance().wake();
  for (const ClientSlot client : std::exchange(unpublishedClients_, {})) {
    Outbox::of(client).ensureBufferRequested();
  }
}

}  // namespace tracecup::activity
