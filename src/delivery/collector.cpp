#include "delivery/collector.h"

#include <algorithm>
#include <chrono>
#include <cstring>
#include <thread>
#include <utility>

#include "base/diagnostics.h"
#include "base/per_process.h"
#include "client/client.h"

namespace tracecup::delivery {
namespace {

// The collector calls the driver, where it may be held up by a thread that waits for this one.
constexpr std::chrono::seconds kLongestWaitForLock(2);
constexpr std::chrono::microseconds kPollInterval(20);
// How long a thread with a full ring waits for a slow client. A slower one loses records.
constexpr Nanoseconds kLongestWaitForClient = 4 * kMillisecond;

constexpr Nanoseconds kDoubtReportInterval = 250 * kMillisecond;
constexpr ptrdiff_t kMostEndedRings = 64;

void commitAll() {
  for (client::Client& client : client::Client::all()) client.outbox().commit();
}

void letClientsCatchUp() {
  const Nanoseconds deadline = hostNow() + kLongestWaitForClient;
  for (client::Client& client : client::Client::all()) {
    client.outbox().awaitProgress();
    while (client.outbox().isBehind() && hostNow() < deadline)
      std::this_thread::sleep_for(kPollInterval);
  }
}

}  // namespace

Collector& Collector::instance() { return perProcess<Collector>(); }

std::shared_ptr<records::ThreadRing> Collector::addRing() {
  // Not make_shared, which would zero the ring and so touch all of its pages.
  // NOLINTNEXTLINE(modernize-make-shared)
  std::shared_ptr<records::ThreadRing> ring(new records::ThreadRing);
  std::unique_lock lock(ringsMutex_);
  rings_.push_back(ring);
  const auto ended = std::count_if(rings_.begin(), rings_.end(),
                                   [](const auto& each) { return each->threadEnded.load(); });
  lock.unlock();
  // The worker may be stuck in a client's callback while threads come and go.
  if (ended > kMostEndedRings) collect();
  return ring;
}

std::unique_lock<std::timed_mutex> Collector::lockBriefly() {
  // The system clock, because sanitizers do not follow a wait on the steady one.
  std::unique_lock lock(mutex_, std::chrono::system_clock::now() + kLongestWaitForLock);
  if (!lock) {
    warn(
        diagnostic::kDeliveryLate,
        "records are late or missing, because tracecup's thread is held up in the driver or in the "
        "client's timestamp callback");
  }
  return lock;
}

bool Collector::collect() {
  const auto lock = lockBriefly();
  return !lock || collectLocked(PendingWork::Order::kAwaitEarlier);
}

void Collector::collectWhile(const PendingWork::Filter& awaited, Nanoseconds patience) {
  const Nanoseconds deadline = hostNow() + patience;
  for (;; std::this_thread::sleep_for(kPollInterval)) {
    const auto lock = lockBriefly();
    if (!lock) return;
    // Read first, so that the last pass starts after the deadline however slow this thread is.
    const bool last = hostNow() > deadline;
    collectLocked(PendingWork::Order::kAtOnce);
    if (last || !pending_.isNextOnAnyStream(awaited)) return;
  }
}

void Collector::collectQuietly(Nanoseconds drainedBy) {
  const auto lock = lockBriefly();
  if (!lock) return;
  collectLocked(PendingWork::Order::kQuietly);
  pending_.sendDrained(drainedBy);
  commitAll();
  // A few milliseconds are too small a sample to judge.
  const Nanoseconds now = hostNow();
  if (now - lastQuietReport_ < kDoubtReportInterval) return;
  if (std::exchange(lastQuietReport_, now) != 0) pending_.doubts().report();
}

std::optional<std::vector<Unfinished>> Collector::unfinished(size_t depth) {
  const auto lock = lockBriefly();
  return lock ? std::optional(pending_.unfinished(depth)) : std::nullopt;
}

void Collector::freezeUnfinished() {
  if (const auto lock = lockBriefly()) pending_.freezeUnfinished();
}

bool Collector::makeRoom(records::ThreadRing& ring) {
  letClientsCatchUp();
  const auto lock = lockBriefly();
  if (!lock) return false;
  drain(ring);
  // The worker may be stuck in a client's callback, and events must still be recycled.
  pending_.sendFinished(PendingWork::Order::kAwaitEarlier);
  commitAll();
  return true;
}

void Collector::releaseUnfinished(ClientSlot client) {
  const auto lock = lockBriefly();
  if (!lock) return;
  // Since the caller's pass, the worker may have held finished work back for earlier work.
  pending_.sendFinished(PendingWork::Order::kAtOnce);
  pending_.sendUnfinished(client);
  commitAll();
}

void Collector::reportDoubts(bool isProfileOver) {
  const auto lock = lockBriefly();
  if (!lock) return;
  pending_.doubts().report();
  if (isProfileOver) pending_.doubts().clear();
}

void Collector::startClock(ClientSlot client) {
  if (const auto lock = lockBriefly()) startClockOf(client);
}

void Collector::reserveDriverForThisThread() {
  if (const auto lock = lockBriefly()) pending_.reserveDriverForThisThread();
}

bool Collector::collectLocked(PendingWork::Order order) {
  std::vector<std::shared_ptr<records::ThreadRing>> rings;
  {
    const std::lock_guard lock(ringsMutex_);
    rings = rings_;
    // These get their last drain below.
    std::erase_if(rings_, [](const auto& ring) { return ring->threadEnded.load(); });
  }
  bool busy = false;
  for (const auto& ring : rings) busy |= drain(*ring);
  busy |= !pending_.isEmpty();
  pending_.sendFinished(order);
  commitAll();
  return busy;
}

bool Collector::drain(records::ThreadRing& ring) {
  return ring.ring.drain([&](const std::byte* entry, size_t reach) -> size_t {
    const records::EntryHeader header = records::EntryHeader::of(entry);
    if (header.type != records::EntryType::kGpuWork)
      return client::Client::at(header.client).outbox().add(entry, reach);
    records::GpuWork work;
    std::memcpy(static_cast<void*>(&work), entry + sizeof header, header.size - sizeof header);
    pending_.add(work, &ring);
    return header.size;
  });
}

}  // namespace tracecup::delivery
