#include "activity/outbox.h"

#include <cxxabi.h>

#include <algorithm>
#include <bit>
#include <chrono>
#include <cstring>
#include <memory>
#include <utility>

#include "activity/external_ids.h"
#include "activity/overhead.h"
#include "activity/records.h"
#include "base/diagnostics.h"
#include "base/format.h"
#include "base/per_process.h"
#include "base/scoped_value.h"

namespace tracecup::activity {
namespace {

constexpr size_t kExplainedCalls = size_t{1} << 15U;

constexpr std::chrono::seconds kLongestWaitForTurn(5);

constinit thread_local const Outbox* borrowingFor = nullptr;

// An exception would take the waiting records with it, uncounted, or end the worker's process.
template <typename Callback>
void callClient(ClientSlot slot, Callback callback) try {
  const ScopedValue client(currentClient, slot);
  callback();
} catch (const abi::__forced_unwind&) {
  throw;  // The thread is being cancelled.
} catch (...) {
  warn("one of the client's buffer callbacks threw an exception");
}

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
        warn(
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

void Outbox::countDropped(size_t records, const char* cause) {
  dropped_ += records;
  warn(formatted("activity records were dropped: {}", cause), records);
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
  const auto isStale = [&](const Loan& loan) {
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
  std::vector<Loan> unused;
  {
    const std::lock_guard lock(mutex_);
    unused.swap(spares_);
    requested_ = false;
    flushIsOwed_ = false;
  }
  giveBack(current_);
  for (Loan& loan : unused) giveBack(loan);
}

void Outbox::requestSpareBuffer() {
  {
    const std::lock_guard lock(mutex_);
    if (recording_.requestBuffer == nullptr || requested_.exchange(true)) return;
    ++borrowing_;
  }
  const ScopedValue borrowing(borrowingFor, this);
  const Loan loan = borrow();
  const std::lock_guard lock(mutex_);
  if (loan.buffer) spares_.push_back(loan);
  --borrowing_;
  changed_.notify_all();
}

int Outbox::otherThreadsBorrowing() const { return borrowing_ - (borrowingFor == this ? 1 : 0); }

Outbox::Loan Outbox::borrow() {
  Loan loan{{}, recording_.completeBuffer, recording_.generation()};
  const CUpti_BuffersCallbackRequestFunc request = recording_.requestBuffer;
  if (request == nullptr || loan.complete == nullptr) return {};

  uint8_t* start = nullptr;
  size_t size = 0;
  size_t maxRecords = 0;
  const uint64_t began = recording_.now();
  callClient(recording_.slot(), [&] { request(&start, &size, &maxRecords); });
  loan.buffer = ClientBuffer(start, size, maxRecords);
  // With room to spare, or a tiny buffer would hold nothing but the record of its own request.
  if (recording_.wants(CUPTI_ACTIVITY_KIND_OVERHEAD) &&
      loan.buffer.fits(4 * sizeof(GpuRecord), 8)) {
    loan.buffer.append(
        bytesOf(overheadSince(recording_, CUPTI_ACTIVITY_OVERHEAD_ACTIVITY_BUFFER_REQUEST, began)));
  }
  return loan;
}

void Outbox::giveBack(Loan& loan) {
  const Loan returned = std::exchange(loan, {});
  if (!returned.buffer) return;
  const ClientBuffer& buffer = returned.buffer;
  callClient(recording_.slot(), [&] {
    returned.complete(nullptr, 0, buffer.start(), buffer.size(), buffer.validSize());
  });
}

bool Outbox::nextBuffer() {
  giveBack(current_);
  {
    const std::lock_guard lock(mutex_);
    requested_ = true;
    if (!spares_.empty()) {
      current_ = spares_.back();
      spares_.pop_back();
    }
  }
  if (current_.generation != recording_.generation()) giveBack(current_);
  if (!current_.buffer) current_ = borrow();
  ++bufferSerial_;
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
  const bool explained = ids == 0 || explainedEntry(envelope) == explainedValue(envelope);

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
      explainedEntry(envelope) = explainedValue(envelope);
    } else {
      countDropped(1, "the client gave no buffer");
    }
  }
}

uint64_t& Outbox::explainedEntry(const Envelope& envelope) {
  explained_.resize(kExplainedCalls);
  return explained_[envelope.correlationId % kExplainedCalls];
}

uint64_t Outbox::explainedValue(const Envelope& envelope) const {
  return uint64_t{bufferSerial_} << 32U | envelope.correlationId;
}

}  // namespace tracecup::activity
