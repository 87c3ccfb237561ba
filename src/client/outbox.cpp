#include "client/outbox.h"

#include <algorithm>
#include <bit>
#include <chrono>
#include <cstring>
#include <memory>

#include "base/diagnostics.h"
#include "base/scoped_value.h"
#include "base/text/format.h"
#include "client/exit_barrier.h"
#include "client/external_ids.h"
#include "client/overhead.h"
#include "records/layouts.h"

namespace tracecup::client {
namespace {

constexpr std::chrono::seconds kLongestWaitForTurn(5);
constexpr std::chrono::milliseconds kNapWhileBehind(1);

constinit thread_local const Outbox* requestingFor = nullptr;
constinit thread_local int turnsOfThread = 0;

}  // namespace

class Outbox::Turn {
 public:
  Turn(Outbox& outbox, bool wait) : outbox_(outbox) {
    std::unique_lock lock(outbox.mutex_);
    const auto isFree = [&] { return outbox.turnHolder_ == std::thread::id(); };
    // Two clients that flush in their callbacks would wait for each other.
    if (wait && turnsOfThread == 0) {
      const auto isQuiet = [&] { return isFree() && outbox.otherThreadsRequesting() == 0; };
      if (!outbox.changed_.wait_for(lock, kLongestWaitForTurn, isQuiet)) {
        warn(diagnostic::kDeliveryLate,
             "a flush gave up waiting for one of the client's own buffer callbacks, so its records "
             "come later; do not flush while holding a lock that those callbacks take");
      }
    }
    // If another thread is still delivering, it must finish this flush.
    outbox.flushIsOwed_ |= wait && !isFree() && outbox.turnHolder_ != std::this_thread::get_id();
    held_ = isFree();
    if (!held_) return;
    outbox.turnHolder_ = std::this_thread::get_id();
    ++turnsOfThread;
  }

  ~Turn() {
    if (!held_) return;
    const std::lock_guard lock(outbox_.mutex_);
    outbox_.turnHolder_ = {};
    --turnsOfThread;
    outbox_.changed_.notify_all();
  }

  Turn(const Turn&) = delete;
  Turn& operator=(const Turn&) = delete;

  explicit operator bool() const { return held_; }

 private:
  Outbox& outbox_;
  bool held_;
};

size_t Outbox::add(const std::byte* first, size_t reach) {
  constexpr size_t kApiEntry = sizeof(records::EntryHeader) + sizeof(records::ApiRecord);
  constexpr size_t kLongestRun = 100;
  records::EntryHeader header = records::EntryHeader::of(first);
  if (header.type != records::EntryType::kRecord || header.size != kApiEntry) {
    if (std::byte* room = append(header)) std::memcpy(room, first, header.size);
    return header.size;
  }
  // A flood is nearly all API records, and a run of them is delivered with one copy.
  size_t count = 1;
  while (count < kLongestRun && count * kApiEntry < reach &&
         std::memcmp(first, first + count * kApiEntry, sizeof header) == 0)
    ++count;
  header.type = records::EntryType::kRun;
  header.size = static_cast<uint16_t>(sizeof header + count * sizeof(records::ApiRecord));
  if (std::byte* room = append(header, count)) {
    std::memcpy(room, &header, sizeof header);
    for (size_t i = 0; i < count; ++i) {
      std::byte* place = room + sizeof header + i * sizeof(records::ApiRecord);
      prefetchAheadOf(place);
      std::memcpy(place, first + i * kApiEntry + sizeof header, sizeof(records::ApiRecord));
    }
  }
  return count * kApiEntry;
}

void Outbox::countDropped(size_t records, const char* cause) {
  dropped_ += records;
  warn(diagnostic::kRecordsDropped, formatted("activity records were dropped: {}", cause), records);
}

bool Outbox::awaitsPeriod() {
  const Nanoseconds period = activity_.deliveryPeriod;
  if (period == 0) return false;
  const std::lock_guard lock(mutex_);
  const Nanoseconds now = hostNow();
  if (periodStart_ == 0) periodStart_ = now;
  // A long period must not cost records.
  const size_t waiting = queue_.waitingBytes();
  const bool mayWait =
      waiting != 0 && waiting < records::EntryQueue::kMostBytes / 4 && !flushIsOwed_;
  if (mayWait && now - periodStart_ < period) return true;
  periodStart_ = 0;
  return false;
}

void Outbox::awaitProgress() {
  if (!mustBeAwaited() || isDeliveringOnThisThread()) return;
  // Naps are counted, since a process that was stopped for a while is not stuck.
  int naps = 0;
  for (uint64_t seen = blocksDelivered_; mustBeAwaited();) {
    std::this_thread::sleep_for(kNapWhileBehind);
    if (const uint64_t before = std::exchange(seen, blocksDelivered_); before != seen) naps = 0;
    if (++naps > kLongestWaitForTurn / kNapWhileBehind) stuckAt_ = seen;
  }
}

bool Outbox::canDeliverMuch() {
  if (queue_.waitingBlocks() <= 1 || activity_.deliveryPeriod != 0) return false;
  const std::lock_guard lock(mutex_);
  return turnHolder_ == std::thread::id();
}

bool Outbox::isDeliveringOnThisThread() {
  const std::lock_guard lock(mutex_);
  return turnHolder_ == std::this_thread::get_id();
}

void Outbox::deliver() {
  const Turn turn(*this, false);
  if (!turn) return;
  writeQueued();
  std::unique_lock lock(mutex_);
  const auto isStale = [&](const ActivityBuffer& buffer) {
    return buffer.writer && buffer.generation != activity_.generation();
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
  const ExitBarrier::Flush flush(activity_.slot());
  const Turn turn(*this, true);
  if (!turn) return;
  writeQueued();
  // Only where it fits, so that flushing never causes a request for another buffer.
  if (activity_.wants(CUPTI_ACTIVITY_KIND_OVERHEAD) && current_.writer) {
    current_.appendIfItFits(records::bytesOf(overheadSince(
                                activity_, CUPTI_ACTIVITY_OVERHEAD_CUPTI_BUFFER_FLUSH, began)),
                            0, 0);
  }
  giveBackAll();
}

void Outbox::flushQuietly() {
  const ExitBarrier::Flush flush(activity_.slot());
  const Turn turn(*this, true);
  if (!turn) return;
  writeQueued();
  giveBackAll(false);
}

void Outbox::giveBackAll(bool threadsAskAgain) {
  std::vector<ActivityBuffer> unused;
  {
    const std::lock_guard lock(mutex_);
    unused.swap(spares_);
    if (threadsAskAgain) requested_ = false;
    flushIsOwed_ = false;
  }
  current_.giveBack();
  for (ActivityBuffer& buffer : unused) buffer.giveBack();
}

void Outbox::requestSpareBuffer() {
  {
    const std::lock_guard lock(mutex_);
    const bool isInCallback = turnHolder_ == std::this_thread::get_id();
    if (activity_.bufferCallbacks == nullptr || isInCallback || requested_.exchange(true)) return;
    ++requesting_;
  }
  const ScopedValue requesting(requestingFor, this);
  const ActivityBuffer buffer = ActivityBuffer::from(activity_, {});
  const std::lock_guard lock(mutex_);
  if (buffer.writer) spares_.push_back(buffer);
  --requesting_;
  changed_.notify_all();
}

int Outbox::otherThreadsRequesting() const { return requesting_ - (requestingFor == this ? 1 : 0); }

// A full buffer goes back only once the next is out, or a client that looked in between would skip
// its last flush.
bool Outbox::nextBuffer() {
  ActivityBuffer full = std::exchange(current_, {});
  {
    const std::lock_guard lock(mutex_);
    if (!spares_.empty()) {
      current_ = spares_.back();
      spares_.pop_back();
    }
  }
  if (full.writer && !current_.writer) {
    current_ = ActivityBuffer::from(activity_, full);
  } else {
    full.giveBack();
  }
  if (current_.generation != activity_.generation()) current_.giveBack();
  // A client that has only one buffer can give it now.
  if (!current_.writer) current_ = ActivityBuffer::from(activity_, {});
  // Only after the request, or another thread could skip its own and end the profile with no buffer
  // out.
  requested_ = true;
  explained_.clear();
  return static_cast<bool>(current_.writer);
}

void Outbox::writeQueued() {
  refused_ = false;
  // Only what waits now, so that a flush ends however fast the records come.
  for (size_t blocks = queue_.waitingBlocks(); blocks != 0; --blocks) {
    std::unique_ptr<records::EntryQueue::Block> block = queue_.take();
    writeEntries(block->entries());
    queue_.recycle(std::move(block));
    ++blocksDelivered_;
  }
}

void Outbox::writeEntries(std::span<const std::byte> entries) {
  while (!entries.empty()) {
    const records::EntryHeader header = records::EntryHeader::of(entries.data());
    const auto body = entries.subspan(sizeof header, header.size - sizeof header);
    entries = entries.subspan(header.size);
    prefetchForReading(entries.first(std::min<size_t>(entries.size(), header.size)));
    if (header.generation != activity_.generation()) continue;
    if (header.type == records::EntryType::kRecordWithIds) {
      records::Envelope envelope;
      std::memcpy(&envelope, body.data(), sizeof envelope);
      write(envelope, body.subspan(sizeof envelope));
      continue;
    }
    const size_t each =
        header.type == records::EntryType::kRun ? sizeof(records::ApiRecord) : body.size();
    const size_t records = body.size() / each;
    const bool isPredefined = current_.layouts == nullptr && activity_.layouts == nullptr;
    if (isPredefined && current_.generation == header.generation &&
        current_.writer.fits(body.size(), records)) {
      current_.writer.append(body, records);
      continue;
    }
    for (size_t i = 0; i < records && header.generation == activity_.generation(); ++i)
      write({header.client, header.generation}, body.subspan(i * each, each));
  }
}

void Outbox::write(const records::Envelope& envelope, std::span<const std::byte> record) {
  const records::FieldLayouts* layouts = activity_.layouts;
  records::FieldLayouts::Scratch scratch;
  if (layouts != nullptr) record = layouts->project(record, scratch);
  if (record.empty()) return countDropped(1, "the client has chosen no fields for their kind");
  const auto ids = static_cast<size_t>(std::popcount(envelope.externalIds.presentKinds));
  const size_t idSize = layouts != nullptr
                            ? layouts->sizeOf(CUPTI_ACTIVITY_KIND_EXTERNAL_CORRELATION)
                            : sizeof(records::ExternalIdRecord);
  const auto fitsWith = [&](size_t idRecords) {
    return current_.adopt(layouts) &&
           current_.writer.fits(record.size() + idRecords * idSize, 1 + idRecords);
  };
  const bool isCurrent = current_.generation == envelope.generation;
  const bool explained = ids == 0 || explained_.contains(envelope.correlationId);

  if (!isCurrent || !fitsWith(explained ? 0 : ids)) {
    // After one refusal the rest of the batch is dropped, so that we never spin on the client.
    // A spare buffer may hold the record of its own request, in older layouts.
    const auto advance = [&] { return nextBuffer() && (current_.adopt(layouts) || nextBuffer()); };
    if (refused_ || !advance() || !fitsWith(0)) {
      refused_ = true;
      // The client has been ended in a callback, which has had a diagnostic.
      if (envelope.generation != activity_.generation()) return;
      return countDropped(1, current_.writer ? "the client's buffer is too small for one record"
                                             : "the client gave no buffer");
    }
    writeExternalIds(envelope, layouts);
    if (!fitsWith(0) && !(nextBuffer() && fitsWith(0))) {
      return countDropped(1, "the client gave no buffer");
    }
  } else if (!explained) {
    writeExternalIds(envelope, layouts);
  }
  current_.writer.append(record);
}

// Clients read buffers in any order, so a call's ids are repeated ahead of its records in each
// buffer. They are parted from their record only if a buffer is too small for them all.
void Outbox::writeExternalIds(const records::Envelope& envelope,
                              const records::FieldLayouts* layouts) {
  const records::ExternalIds& ids = envelope.externalIds;
  for (uint32_t kinds = ids.presentKinds; kinds != 0; kinds &= kinds - 1) {
    const auto kind = static_cast<CUpti_ExternalCorrelationKind>(std::countr_zero(kinds));
    const records::ExternalIdRecord record{CUPTI_ACTIVITY_KIND_EXTERNAL_CORRELATION, kind,
                                           ids.byKind[kind], envelope.correlationId, 0};
    records::FieldLayouts::Scratch scratch;
    std::span<const std::byte> bytes = records::bytesOf(record);
    if (layouts != nullptr) bytes = layouts->project(bytes, scratch);
    if (bytes.empty()) return;
    const auto fits = [&] {
      return current_.adopt(layouts) && current_.writer.fits(bytes.size(), 1);
    };
    if (fits() || (nextBuffer() && fits())) {
      current_.writer.append(bytes);
      explained_.insert(envelope.correlationId);
    } else {
      countDropped(1, "the client gave no buffer");
    }
  }
}

}  // namespace tracecup::client
