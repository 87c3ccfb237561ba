#include "timing/polling/contention.h"

#include <algorithm>

namespace tracecup::timing {
namespace {

// Kernels that are handed over this close together may get the SMs in either order.
constexpr Nanoseconds kRace = 2 * kMicrosecond;
// A kernel follows its stamp within this, and a later one of higher priority can slip in between.
constexpr Nanoseconds kStampToKernel = 700;
constexpr Nanoseconds kLongestLaunch = 5 * kMicrosecond;

bool mayCoincide(const Window& a, const Window& b) {
  return a.latest + kRace >= b.earliest && b.latest + kRace >= a.earliest;
}

// Whether the kernel was queued by the time that its stamp ran, so that it followed at once.
bool followedStamp(const Operation& operation) {
  return operation.submitted.signal == StartSignal::kCloseStamp &&
         operation.submitted.callReturn + kLongestLaunch < operation.seen.start.earliest;
}

}  // namespace

Room Contention::roomFor(const Running& running) const {
  const Submitted& submitted = running.operation->submitted;
  return occupancy_.roomBeside(load_ - submitted.load, submitted.work.footprint);
}

// The scheduler takes kernels in order, so one that has room can wait behind one that has none.
bool Contention::mayBeBehindStamp(const Running& running) const {
  return std::any_of(awaitedStamps_.begin(), awaitedStamps_.end(), [&](const Operation* each) {
    return occupancy_.roomBeside(load_ - running.operation->submitted.load,
                                 each->submitted.work.footprint) != Room::kCertain;
  });
}

// A stamp shows that there was room, but another kernel can take that before this one arrives.
bool Contention::mayHaveLostRoom(const Running& stamped) const {
  const Operation& own = *stamped.operation;
  return std::any_of(running_.begin(), running_.end(), [&](const Running& other) {
    const Operation& rival = *other.operation;
    if (&rival == &own || rival.submitted.load.blocks == 0) return false;
    if (followedStamp(own) && followedStamp(rival) && !other.mayBeWaiting) {
      const auto earlier = static_cast<Nanoseconds>(own.seen.gpuTime - rival.seen.gpuTime);
      return earlier > -kStampToKernel && earlier < kRace;
    }
    return other.mayBeWaiting || mayCoincide(stamped.handover, other.handover);
  });
}

void Contention::markThoseThatMayWait(Window handover) {
  const bool isQueueBlocked = std::any_of(running_.begin(), running_.end(),
                                          [](const Running& each) { return each.mayBeWaiting; });
  for (Running& each : running_) {
    const Submitted& submitted = each.operation->submitted;
    if (each.mayBeWaiting || submitted.load.blocks == 0 || !mayCoincide(each.handover, handover))
      continue;
    const Room room = roomFor(each);
    if (room == Room::kCertain && !isQueueBlocked && !mayBeBehindStamp(each)) continue;
    if (isStamp(submitted.signal) && !mayHaveLostRoom(each)) continue;
    each.mayBeWaiting = true;
    each.operation->seen.wasLikelyHeld = room == Room::kUnlikely && !isStamp(submitted.signal);
  }
}

void Contention::noteStamp(const Operation& operation, Window since) {
  awaitedStamps_.push_back(&operation);
  markThoseThatMayWait(since);
}

bool Contention::noteHandover(Operation& operation, Window when) {
  std::erase(awaitedStamps_, &operation);
  // A dependent's stamp runs while its predecessor does, and what came then was not followed.
  if (operation.submitted.work.overlaps && operation.seen.hasStarted() &&
      latestCrowd_ > operation.seen.start.earliest)
    operation.seen.heldUntil = std::min(latestCrowd_, when.latest);
  running_.push_back({&operation, when});
  load_ = load_ + operation.submitted.load;
  if (running_.size() == 1) return false;
  markThoseThatMayWait(when);
  return roomFor(running_.back()) != Room::kCertain;
}

void Contention::noteEnd(Operation& operation) {
  const Submitted& submitted = operation.submitted;
  const Nanoseconds end = operation.seen.end.latest;
  const auto own = std::find_if(running_.begin(), running_.end(),
                                [&](const Running& each) { return each.operation == &operation; });
  if (own == running_.end()) {
    std::erase(awaitedStamps_, &operation);
    if (submitted.isCrowded && !isStamp(submitted.signal)) operation.seen.heldUntil = end;
  } else {
    if (own->mayBeWaiting) operation.seen.heldUntil = end;
    if (running_.size() > 1 && load_.blocks >= occupancy_.multiprocessors) latestCrowd_ = end;
    load_ = load_ - submitted.load;
    running_.erase(own);
    bool isQueueBlocked = false;
    for (Running& each : running_) {
      if (!each.mayBeWaiting) continue;
      isQueueBlocked |= roomFor(each) != Room::kCertain;
      if (isQueueBlocked || mayBeBehindStamp(each)) continue;
      each.mayBeWaiting = false;
      each.operation->seen.heldUntil = end;
    }
  }
  if (submitted.work.kind == WorkKind::kMarker) return;
  if (submitted.hasCompany && submitted.signal < StartSignal::kHandover) noteWaitInQueue(operation);
  latestEnd_ = std::max(latestEnd_, end);
  if (submitted.work.kind == WorkKind::kUpload) latestUploadEnd_ = end;
  if (submitted.work.kind == WorkKind::kDownload) latestDownloadEnd_ = end;
}

// Nothing shows when such an operation left its hardware queue. If it had to wait there, that was
// for the end of some other operation.
void Contention::noteWaitInQueue(Operation& operation) const {
  const WorkKind kind = operation.submitted.work.kind;
  Seen& seen = operation.seen;
  Nanoseconds released = latestEnd_;
  if (usesCopyEngine(kind)) {
    released = kind == WorkKind::kUpload ? latestUploadEnd_ : latestDownloadEnd_;
    seen.wasLikelyHeld = true;
  }
  // Then that end may not have been seen yet.
  const bool mayHaveRunUnseen =
      seen.end.width() > kRace && operation.submitted.work.progress != Progress::kFinished &&
      std::any_of(running_.begin(), running_.end(), [&](const Running& each) {
        return !usesCopyEngine(kind) || each.operation->submitted.work.kind == kind;
      });
  if (mayHaveRunUnseen) {
    released = seen.end.latest;
    seen.wasLikelyHeld &= !usesCopyEngine(kind);
  }
  seen.heldUntil = std::max(seen.heldUntil, released);
}

}  // namespace tracecup::timing
