#include "client/outbox.h"

#include <algorithm>
#include <bit>
#include <chrono>
#include <cstring>
#include <memory>

#include "base/diagnostics.h"
#include "base/per_process.h"
#include "base/scoped_value.h"
#include "base/text/format.h"
#include "client/external_ids.h"
#include "client/overhead.h"
#include "delivery/worker.h"
#include "records/layouts.h"

namespace tracecup::activity {
namespace {

constexpr std::chrono::seconds kLongestWaitForTurn(5);

constinit thread_local const Outbox* borrowingFor = nullptr;

struct Outboxes {
  Outboxes() {
    for (ClientSlot slot = 0; slot < kMaxClients; ++slot) {
      bySlot[slot] = std::make_unique<Outbox>(Recording::of(slot));
    }
  }
  std::array<std::unique_ptr<Outbox>, kMaxClients> bySlot;
};

}  // namespace

class Outbox::Turn {
 public:
  Turn(Outbox& outbox, bool wait) : outbox_(outbox) {
    std::unique_lock lock(outbox.mutex_);
    const auto isFree = [&] { return outbox.turnHolder_ == std::thread::id(); };
    if (wait && outbox.turnHolder_ != std::this_thread::get_id()) {
      const auto isQuiet = [&] { return isFree() && outbox.otherThreadsBorrowing() == 0; };
      if (!outbox.changed_.wait_for(lock, kLongestWaitForTurn, isQuiet)) {
        warn(diagnostic::kDeliveryLate,
             "a flush gave up waiting for one of the client's own buffer callbacks, so its records "
             "come later; do not flush while holding a lock that those callbacks take");
      }
    }
    // Whoever has the turn does the flush instead.
    outbox.flushIsOwed_ |= wait && !isFree() && outbox.turnHolder_ != std::this_thread::get_id();
    held_ = isFree();
    if (held_) outbox.turnHolder_ = std::this_thread::get_id();
  }

  ~Turn() {
    if (!held_) return;
    const std::lock_guard lock(outbox_.mutex_);
    outbox_.turnHolder_ = {};
    outbox_.changed_.notify_all();
  }

  Turn(const Turn&) = delete;
  Turn& operator=(const Turn&) = delete;

  explicit operator bool() const { return held_; }

 private:
  Outbox& outbox_;
  bool held_;
};

Outbox& Outbox::of(ClientSlot slot) { return *perProcess<Outboxes>().bySlot[slot]; }

size_t Outbox::add(const std::byte* first, size_t reach) {
  constexpr size_t kApiEntry = sizeof(EntryHeader) + sizeof(ApiRecord);
  constexpr size_t kLongestRun = 100;
  EntryHeader header = EntryHeader::of(first);
  if (header.type != EntryType::kRecord || header.size != kApiEntry) {
    if (std::byte* room = append(header)) std::memcpy(room, first, header.size);
    return header.size;
  }
  // A flood is nearly all API records, and a run of them is delivered with one copy.
  size_t count = 1;
  while (count < kLongestRun && count * kApiEntry < reach &&
         std::memcmp(first, first + count * kApiEntry, sizeof header) == 0)
    ++count;
  header.type = EntryType::kRun;
  header.size = static_cast<uint16_t>(sizeof header + count * sizeof(ApiRecord));
  if (std::byte* room = append(header, count)) {
    std::memcpy(room, &header, sizeof header);
    for (size_t i = 0; i < count; ++i) {
      std::byte* place = room + sizeof header + i * sizeof(ApiRecord);
      prefetchAheadOf(place);
      std::memcpy(place, first + i * kApiEntry + sizeof header, sizeof(ApiRecord));
    }
  }
  return count * kApiEntry;
}

void Outbox::countDropped(size_t records, const char* cause) {
  dropped_ += records;
  warn(diagnostic::kRecordsDropped, formatted("activity records were dropped: {}", cause), records);
}

bool Outbox::awaitsPeriod() {
  const Nanoseconds period = recording_.deliveryPeriod;
  if (period == 0) return false;
  const std::lock_guard lock(mutex_);
  const Nanoseconds now = hostNow();
  if (periodStart_ == 0) periodStart_ = now;
  // A long period must not cost records.
  const size_t waiting = queue_.waitingBytes();
  const bool mayWait = waiting != 0 && waiting < EntryQueue::kMostBytes / 4 && !flushIsOwed_;
  if (mayWait && now - periodStart_ < period) return true;
  periodStart_ = 0;
  return false;
}

bool Outbox::canDeliverMuch() {
  if (queue_.waitingBlocks() <= 1 || recording_.deliveryPeriod != 0) return false;
  const std::lock_guard lock(mutex_);
  return turnHolder_ == std::thread::id();
}

void Outbox::deliver() {
  const Turn turn(*this, false);
  if (!turn) return;
  writeQueued();
  std::unique_lock lock(mutex_);
  const auto isStale = [&](const BufferLoan& loan) {
    return loan.buffer && loan.generation != recording_.generation();
  };
  const bool mustReturn =
      flushIsOwed_ || isStale(current_) || std::any_of(spares_.begin(), spares_.end(), isStale);
  lock.unlock();
  if (mustReturn) {
    writeQueued();
    giveBackAll();
  }
}

void Outbox::flush(uint64_t began) {
  const Worker::Invitation invitation(recording_.slot());
  const Turn turn(*this, true);
  if (!turn) return;
  writeQueued();
  // Only where it fits, so that flushing never causes a request for another buffer.
  if (recording_.wants(CUPTI_ACTIVITY_KIND_OVERHEAD) &&
      current_.buffer.fits(sizeof(OverheadRecord), 1)) {
    current_.buffer.append(
        bytesOf(overheadSince(recording_, CUPTI_ACTIVITY_OVERHEAD_CUPTI_BUFFER_FLUSH, began)));
  }
  giveBackAll();
}

void Outbox::giveBackAll() {
  std::vector<BufferLoan> unused;
  {
    const std::lock_guard lock(mutex_);
    unused.swap(spares_);
    requested_ = false;
    flushIsOwed_ = false;
  }
  current_.giveBack();
  for (BufferLoan& loan : unused) loan.giveBack();
}

void Outbox::requestSpareBuffer() {
  {
    const std::lock_guard lock(mutex_);
    const bool isInCallback = turnHolder_ == std::this_thread::get_id();
    if (recording_.requestBuffer == nullptr || isInCallback || requested_.exchange(true)) return;
    ++borrowing_;
  }
  const ScopedValue borrowing(borrowingFor, this);
  const BufferLoan loan = BufferLoan::from(recording_, {});
  const std::lock_guard lock(mutex_);
  if (loan.buffer) spares_.push_back(loan);
  --borrowing_;
  changed_.notify_all();
}

int Outbox::otherThreadsBorrowing() const { return borrowing_ - (borrowingFor == this ? 1 : 0); }

// A full buffer goes back only once the next is out, or a client that looked in between would skip
// its last flush.
bool Outbox::nextBuffer() {
  BufferLoan full = std::exchange(current_, {});
  {
    const std::lock_guard lock(mutex_);
    if (!spares_.empty()) {
      current_ = spares_.back();
      spares_.pop_back();
    }
  }
  if (full.buffer && !current_.buffer) {
    current_ = BufferLoan::from(recording_, full);
  } else {
    full.giveBack();
  }
  if (current_.generation != recording_.generation()) current_.giveBack();
  // A client that has only one buffer can give it now.
  if (!current_.buffer) current_ = BufferLoan::from(recording_, {});
  // Only now: a call that returned on the strength of it could end the profile with none out.
  requested_ = true;
  explained_.clear();
  return static_cast<bool>(current_.buffer);
}

void Outbox::writeQueued() {
  refused_ = false;
  // Only what waits now, so that a flush ends however fast the records come.
  for (size_t blocks = queue_.waitingBlocks(); blocks != 0; --blocks) {
    std::unique_ptr<EntryQueue::Block> block = queue_.take();
    writeEntries(block->entries());
    queue_.recycle(std::move(block));
  }
}

void Outbox::writeEntries(std::span<const std::byte> entries) {
  while (!entries.empty()) {
    const EntryHeader header = EntryHeader::of(entries.data());
    const auto body = entries.subspan(sizeof header, header.size - sizeof header);
    entries = entries.subspan(header.size);
    prefetchForReading(entries.first(std::min<size_t>(entries.size(), header.size)));
    if (header.generation != recording_.generation()) continue;
    if (header.type == EntryType::kRecordWithIds) {
      Envelope envelope;
      std::memcpy(&envelope, body.data(), sizeof envelope);
      write(envelope, body.subspan(sizeof envelope));
      continue;
    }
    const size_t each = header.type == EntryType::kRun ? sizeof(ApiRecord) : body.size();
    const size_t records = body.size() / each;
    if (current_.generation == header.generation && current_.buffer.fits(body.size(), records)) {
      current_.buffer.append(body, records);
      continue;
    }
    for (size_t i = 0; i < records && header.generation == recording_.generation(); ++i)
      write({header.client, header.generation}, body.subspan(i * each, each));
  }
}

void Outbox::write(const Envelope& envelope, std::span<const std::byte> record) {
  const auto ids = static_cast<size_t>(std::popcount(envelope.externalIds.presentKinds));
  const auto fitsWith = [&](size_t idRecords) {
    return current_.buffer.fits(record.size() + idRecords * sizeof(ExternalIdRecord),
                                1 + idRecords);
  };
  const bool isCurrent = current_.generation == envelope.generation;
  const bool explained = ids == 0 || explained_.contains(envelope.correlationId);

  if (!isCurrent || !fitsWith(explained ? 0 : ids)) {
    // After one refusal the rest of the batch is dropped, so that we never spin on the client.
    if (refused_ || !nextBuffer() || !fitsWith(0)) {
      refused_ = true;
      return countDropped(1, current_.buffer ? "the client's buffer is too small for one record"
                                             : "the client gave no buffer");
    }
    writeExternalIds(envelope);
    if (!fitsWith(0) && !(nextBuffer() && fitsWith(0))) {
      return countDropped(1, "the client gave no buffer");
    }
  } else if (!explained) {
    writeExternalIds(envelope);
  }
  current_.buffer.append(record);
}

// Clients read buffers in any order, so a call's ids go ahead of its records in every buffer. Only
// buffers too small for them all are left between one and the next.
void Outbox::writeExternalIds(const Envelope& envelope) {
  const ExternalIds& ids = envelope.externalIds;
  for (uint32_t kinds = ids.presentKinds; kinds != 0; kinds &= kinds - 1) {
    const auto kind = static_cast<CUpti_ExternalCorrelationKind>(std::countr_zero(kinds));
    const ExternalIdRecord record{CUPTI_ACTIVITY_KIND_EXTERNAL_CORRELATION, kind, ids.byKind[kind],
                                  envelope.correlationId, 0};
    const auto fits = [&] { return current_.buffer.fits(sizeof record, 1); };
    if (fits() || (nextBuffer() && fits())) {
      current_.buffer.append(bytesOf(record));
      explained_.insert(envelope.correlationId);
    } else {
      countDropped(1, "the client gave no buffer");
    }
  }
}

}  // namespace tracecup::activity
