#include "delivery/producer.h"

#include <cstring>
#include <utility>

#include "client/client.h"
#include "delivery/collector.h"
#include "delivery/drop.h"
#include "delivery/exit.h"
#include "delivery/stall_timer.h"
#include "delivery/worker.h"

namespace tracecup::delivery {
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

void Producer::add(records::GpuWork& work) {
  // Our exit handler must run before the driver's, so it must be registered later. The first
  // registration may have come inside cuInit, too early.
  [[maybe_unused]] static const bool kAheadOfCuda = finishAtExit();
  const records::EntryHeader header{static_cast<uint16_t>(sizeof header + work.usedSize()),
                                    records::EntryType::kGpuWork};
  std::byte* entry = append(header.size);
  if (entry == nullptr) return drop(work, kRingStayedFull);
  for (const records::GpuWork::Recipient& recipient : work.activeRecipients())
    unpublishedClients_.insert(recipient.envelope.client);
  std::memcpy(entry, &header, sizeof header);
  std::memcpy(entry + sizeof header, &work, work.usedSize());
}

std::byte* Producer::appendToFullRing(size_t size) {
  ring_->ring.publish();
  Worker::instance().hurry();
  const StallTimer stall(CUPTI_ACTIVITY_OVERHEAD_CUPTI_BUFFER_FLUSH);
  if (!Collector::instance().makeRoom(*ring_)) return nullptr;
  stall.finish([this](const auto& envelope, auto record) { add(envelope, record); });
  return ring_->ring.append(size);
}

void Producer::countDropped(ClientSlot client) {
  client::Client::at(client).outbox().countDropped(1, kRingStayedFull);
}

void Producer::publish() {
  hasUnpublished = false;
  // Before publishing, or the worker would find the records and ask for a second buffer.
  for (const ClientSlot client : std::exchange(unpublishedClients_, {})) {
    client::Client::at(client).outbox().ensureBufferRequested();
  }
  ring_->ring.publish();
  Worker::instance().wake();
}

}  // namespace tracecup::delivery
