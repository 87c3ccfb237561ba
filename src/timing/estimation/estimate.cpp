#include "timing/estimation/estimate.h"

#include <bit>

#include "timing/estimation/staging.h"

namespace tracecup::timing {
namespace {

// The constants were measured on an H100 and an H200. Each tolerance, and so each record's bound,
// leaves room for other GPUs.
constexpr Nanoseconds kSeenLag = 500;
constexpr Nanoseconds kLeastError = 1500;
constexpr Nanoseconds kLatencyTolerance = 1500;
constexpr Nanoseconds kShortest = 700;
// What a kernel that is not launched as its stamp's dependent starts later.
constexpr Nanoseconds kStampExit = 1300;
// What a stamp between them takes from the overlap of two kernels.
constexpr Nanoseconds kStampDelay = 500;
// A call that takes longer was interrupted or ran on cold caches, maybe after it had submitted.
constexpr Nanoseconds kUsualCall = 7 * kMicrosecond;
constexpr Nanoseconds kLongestColdReturn = 30 * kMicrosecond;
constexpr Nanoseconds kUsualGraphCall = 20 * kMicrosecond;
// Until a call that waits for its work has submitted it.
constexpr Nanoseconds kBlockingCallEntry = 2300;

// In a narrower window, the middle is better than any prediction.
constexpr Nanoseconds kTight = 1500;
constexpr Nanoseconds kWidestAnchor = 10 * kMicrosecond;

Estimate laterOf(const Estimate& a, const Estimate& b) {
  return {{std::max(a.earliest, b.earliest), std::max(a.latest, b.latest)},
          std::max(a.best, b.best)};
}

// The prediction, unless the window shows that it does not apply this time.
Nanoseconds plausible(Nanoseconds predicted, const Window& window, Nanoseconds otherwise) {
  const Nanoseconds nearest = window.nearestTo(predicted);
  return std::abs(nearest - predicted) <= window.width() ? nearest : otherwise;
}

// For a duration of which only the range is known: near the geometric mean, which is off by the
// smallest factor.
Nanoseconds guessBetween(Nanoseconds least, Nanoseconds most) {
  least = std::max(least, kShortest);
  if (most <= 4 * least) return (least + std::max(most, least)) / 2;
  return least << (std::bit_width(static_cast<uint64_t>(most / least)) / 2);
}

// When it could start if its stream were idle.
Estimate readyTime(const Step& step, const Platform& platform) {
  const Submitted& submitted = *step.submitted;
  const Work& work = submitted.work;
  Nanoseconds latency = platform.latency;
  if (work.kind != WorkKind::kKernel) latency -= work.kind >= WorkKind::kInlineUpload ? 950 : 500;
  const Nanoseconds call = submitted.callReturn - submitted.callStart;
  // How far into the call the work was submitted.
  Estimate into{{std::clamp<Nanoseconds>(2 * kUsualCall - call, 0, call), call}, call};
  // A kernel's first launch loads it, and then submits.
  if (work.kind == WorkKind::kKernel && !step.usual)
    into.earliest = std::max(into.earliest, call - kLongestColdReturn);
  if (work.progress == Progress::kFinished &&
      (!work.isStaged || work.kind == WorkKind::kDownload)) {
    into = Estimate::around(kBlockingCallEntry, kMicrosecond);
  } else if (work.isStaged) {
    const Nanoseconds staging = stagingBeforeUpload(work.busBytes, call);
    into = {{staging == call ? call : staging / 2, std::min(call, staging + staging / 2)}, staging};
  } else if (work.progress != Progress::kQueued) {
    into.best = std::min(call, work.kind == WorkKind::kGraph ? kUsualGraphCall : kUsualCall);
  }
  const Nanoseconds base = submitted.callStart + latency;
  return {{base + into.earliest - kLatencyTolerance, base + into.latest + kLatencyTolerance},
          base + into.best};
}

// From one operation's end to the start of the next, on a backlogged stream.
Estimate gapBetween(const Timing& before, const Work& work) {
  const WorkKind previous = before.kind;
  if (usesCopyEngine(work.kind))
    return Estimate::around(usesCopyEngine(previous) ? 1500 : 4700, 2500);
  if (usesCopyEngine(previous)) return Estimate::around(3500, 2500);
  if (previous == WorkKind::kMarker) return Estimate::around(1200, 1500);
  if (work.kind == WorkKind::kInlineUpload) return Estimate::around(2200, 1000);
  if (work.overlaps) return Estimate::around(-380, 700);
  // The GPU is quicker to start the same kernel again.
  return Estimate::around(before.key == work.key ? 860 : 1130, 700);
}

Estimate afterPrevious(const Timing& previous, const Work& work) {
  const Estimate gap = gapBetween(previous, work);
  return {{previous.end.earliest + gap.earliest, previous.end.latest + gap.latest},
          previous.end.best + gap.best};
}

// Corrects a predicted start by its launch-completion event or its stamp.
void applySignal(Estimate& start, const Step& step, const Estimate& ready) {
  const Submitted& submitted = *step.submitted;
  const Seen& seen = *step.seen;
  const Window polled{seen.start.earliest, seen.hasStarted() ? seen.start.latest : seen.end.latest};
  Estimate shown{polled.shiftedBy(kHandoverToStart +
                                  (submitted.signal == StartSignal::kStamp ? kStampExit : 0))};
  shown.best = shown.middle();
  const bool isTight = shown.width() <= kTight || (isStamp(submitted.signal) && isAnchor(seen) &&
                                                   shown.width() <= kWidestAnchor);
  // The kernel may not have been launched yet when its stamp ran.
  if (isStamp(submitted.signal)) shown = laterOf(shown, ready);
  const bool wasHeld = shown.earliest > start.latest;
  start.latest = submitted.mayWait || wasHeld ? shown.latest : std::min(start.latest, shown.latest);
  start.earliest = std::max(shown.earliest,
                            start.earliest <= shown.latest ? start.earliest : submitted.callStart);
  start.best = start.nearestTo(isTight || wasHeld ? shown.best : start.best);
}

// All that is known of the start without looking at the end.
Timing begin(const Step& step, const Timing& previous, const Platform& platform) {
  const Submitted& submitted = *step.submitted;
  const Work& work = submitted.work;
  const Estimate ready = readyTime(step, platform);
  Timing timing{work.kind, work.key, laterOf(ready, afterPrevious(previous, work))};
  Estimate& start = timing.start;
  if (work.isStaged) timing.cause = Doubt::kStaging;
  if (work.overlaps && previous.kind <= WorkKind::kKernel) {
    start.earliest = std::min(start.earliest, std::max(ready.earliest, previous.start.earliest));
    if (step.overlap)
      start.best = std::max(previous.end.best - step.overlap.mean - kStampDelay, ready.best);
    start.best = start.nearestTo(start.best);
    if (!isStamp(submitted.signal)) timing.cause = Doubt::kOverlap;
  }
  if (submitted.signal >= StartSignal::kHandover) applySignal(start, step, ready);
  // Only so many of a chain run at once, and a stamp that has ended does not count among them.
  if (work.overlaps && previous.latestEndOfPrevious > start.latest) {
    start.latest = previous.latestEndOfPrevious;
    timing.cause = Doubt::kOverlap;
  }
  timing.latestEndOfPrevious = previous.end.latest;
  return timing;
}

Estimate endOfBlockingCall(const Step& step, const Estimate& start, const Platform& platform) {
  const Submitted& submitted = *step.submitted;
  Estimate end = Estimate::around(submitted.callReturn - kBlockingCallExit, kLatencyTolerance);
  if (submitted.work.isStaged && submitted.work.kind == WorkKind::kDownload) {
    const Nanoseconds transfer =
        transferOfDownload(submitted.work.busBytes, end.best - start.best, platform.usualBusRate);
    const Nanoseconds rest = end.best - start.best - transfer;
    end.best -= rest;
    end.earliest -= rest + std::min(rest, transfer / 2);
  } else if (step.usual && end.best - start.best > 2 * step.usual.mean + kWidestAnchor) {
    // The thread may have been slow to return.
    end.earliest = start.earliest + step.usual.shortest;
  }
  return end;
}

Estimate endOf(const Step& step, const Estimate& start, const Platform& platform) {
  if (step.submitted->work.progress == Progress::kFinished)
    return endOfBlockingCall(step, start, platform);
  Estimate end{step.seen->end};
  end.earliest = end.nearestTo(start.earliest);
  if (end.width() <= kTight) {
    end.best = end.middle();
  } else if (step.expected != 0) {
    end.best = plausible(start.best + step.expected, end, end.middle());
  } else {
    end.best = end.nearestTo(start.best +
                             guessBetween(end.earliest - start.best, end.latest - start.best));
  }
  return end;
}

// Takes out the time for which it may have waited unseen.
void allowForWait(Timing& timing, const Step& step) {
  const Seen& seen = *step.seen;
  Estimate& start = timing.start;
  const Nanoseconds end = timing.end.best;
  const bool hasFixedLength = timing.kind >= WorkKind::kFill && step.usual;
  const Nanoseconds least = hasFixedLength ? step.usual.shortest - step.usual.shortest / 32 : 0;
  const Nanoseconds heldUntil = step.submitted->isShared ? seen.end.latest : seen.heldUntil;
  const Nanoseconds latest = std::min(heldUntil + kDispatch, timing.end.latest - least);
  const bool mayHaveWaited = latest > start.latest + kDispatch;
  if (mayHaveWaited) {
    start.latest = latest;
    timing.cause = step.submitted->isShared ? Doubt::kShared : Doubt::kCrowded;
  } else if (start.width() <= kWidestAnchor || timing.cause != Doubt::kUnwatched) {
    return;
  }
  const Nanoseconds apparent = end - start.best;
  const bool isLikely = mayHaveWaited && seen.wasLikelyHeld;
  if (isLikely && usesCopyEngine(timing.kind) && heldUntil + kDispatch < end) {
    start.best = latest;
  } else if (step.usual) {
    if (isLikely || apparent > 2 * step.usual.mean + kWidestAnchor)
      start.best = std::max(start.best, start.nearestTo(end - step.usual.mean));
  } else if (isLikely) {
    start.best = latest + kShortest < end ? latest : end - guessBetween(kShortest, apparent);
  }
}

Nanoseconds shortestOf(const Work& work, const Platform& platform) {
  if (platform.highestBusRate == 0) return kShortest;
  return kShortest + rounded(static_cast<double>(work.busBytes) / platform.highestBusRate);
}

void place(Step& step, const Timing& previous, const Platform& platform) {
  const Submitted& submitted = *step.submitted;
  Timing& timing = step.timing;
  if (submitted.work.kind == WorkKind::kMarker) {
    // It stands for work that may have begun at any time.
    timing = {.end = {step.seen->end}};
    timing.end.best =
        isAnchor(*step.seen) ? timing.end.middle() : timing.end.nearestTo(previous.end.best);
    return;
  }
  timing = begin(step, previous, platform);
  // What was seen contradicts itself, as it does if the GPU's clock was misread.
  if (timing.start.earliest > step.seen->end.latest + kWidestAnchor)
    timing.start.earliest = submitted.callStart;
  timing.end = endOf(step, timing.start, platform);
  allowForWait(timing, step);

  Estimate& start = timing.start;
  Estimate& end = timing.end;
  if (submitted.isShared) {
    start.earliest = end.earliest = submitted.callStart;
    timing.cause = Doubt::kShared;
  }
  // A stream's records do not overlap unless its work does, and none starts before its call.
  const bool mayOverlap = submitted.work.overlaps || previous.kind == WorkKind::kMarker ||
                          previous.end.best >= end.latest;
  const Nanoseconds floor =
      std::max(submitted.callStart + kSeenLag, mayOverlap ? 0 : previous.end.best);
  const Nanoseconds shortest = shortestOf(submitted.work, platform);
  end.best = std::min(end.best, step.endsBy);
  start.best = std::max(std::min(start.best, end.best - shortest), floor);
  end.best = std::max(std::min(std::max(end.best, start.best + shortest), end.latest + kSeenLag),
                      start.best + 1);
  start.latest = std::min(start.latest, end.latest);
}

void leaveRoom(std::span<Step> run, const Platform& platform) {
  for (size_t i = run.size(); i-- > 1;) {
    const Step& step = run[i];
    const Work& work = step.submitted->work;
    if (work.overlaps || step.submitted->isShared) continue;
    run[i - 1].endsBy = std::min(step.seen->end.latest, step.endsBy) -
                        (work.kind == WorkKind::kMarker ? 0 : shortestOf(work, platform));
  }
}

// Gives each operation an expected duration, and scales those of the last stretch in which the
// stream was never idle, so that it ends when it was seen to.
void shareBlindSpell(std::span<Step> run, Timing previous, const Platform& platform) {
  size_t first = 0;
  size_t firstLater = 0;
  for (size_t i = 0; i < run.size(); ++i) {
    Step& step = run[i];
    const Window& seen = step.seen->end;
    if (step.submitted->work.kind == WorkKind::kMarker ||
        step.submitted->work.progress == Progress::kFinished) {
      place(step, previous, platform);
      previous = step.timing;
      first = i + 1;
      continue;
    }
    const Nanoseconds queued = afterPrevious(previous, step.submitted->work).best;
    previous = begin(step, previous, platform);
    const Nanoseconds start = previous.start.best;
    if (start > queued) first = i;
    // What was submitted after the window has no share in it.
    firstLater = std::max(firstLater, i + 1);
    while (firstLater < run.size() && run[firstLater].submitted->callStart < seen.latest)
      ++firstLater;
    const auto fairShare = (seen.latest - start) / static_cast<Nanoseconds>(firstLater - i);
    step.expected = step.usual ? step.usual.mean : guessBetween(kShortest, fairShare);
    step.expected = std::max(step.expected, seen.earliest - start);
    previous.end = {{std::max(seen.earliest, previous.start.earliest), seen.latest},
                    start + step.expected};
    step.timing = previous;
  }
  if (first >= run.size()) return;

  Step& last = run.back();
  if (last.usual) last.expected = last.usual.mean;
  const Window& seen = last.seen->end;
  const Nanoseconds predicted = last.timing.start.best + last.expected;
  const std::span busy = run.subspan(first);
  const bool hasUnknown = std::ranges::any_of(busy, [](const Step& s) { return !s.usual; });
  const Nanoseconds end = hasUnknown && last.likelyEnd != 0 ? last.likelyEnd : predicted;
  const Nanoseconds surplus = seen.nearestTo(end) - predicted;
  // Time that is left over goes to those of which nothing is known.
  const bool onlyUnknown = surplus > 0 && hasUnknown;
  const auto weightOf = [&](const Step& step) {
    return onlyUnknown && step.usual ? 0 : static_cast<double>(step.expected);
  };
  double total = 1;
  for (const Step& step : busy) total += weightOf(step);
  for (Step& step : busy) {
    step.expected += rounded(static_cast<double>(surplus) * weightOf(step) / total);
    step.expected = std::max(step.expected, kShortest);
  }
}

}  // namespace

Interval Timing::interval() const {
  Interval interval{start.best - kSeenLag, end.best - kSeenLag};
  interval.setError(start.error() + end.error() + kLeastError, cause);
  return interval;
}

bool isAnchor(const Seen& seen) { return seen.end.width() <= kWidestAnchor; }

void estimate(std::span<Step> run, const Timing& previous, const Platform& platform) {
  for (Step& step : run) step.expected = step.usual.mean;
  leaveRoom(run, platform);
  const Timing* before = &previous;
  while (!run.empty()) {
    // What follows a wait does not share its time with what came before.
    size_t count = 1;
    while (count < run.size() && run[count - 1].likelyEnd == 0) ++count;
    const std::span spell = run.first(count);
    if (count > 1 || spell.back().likelyEnd != 0) shareBlindSpell(spell, *before, platform);
    for (Step& step : spell) {
      place(step, *before, platform);
      before = &step.timing;
    }
    run = run.subspan(count);
  }
}

}  // namespace tracecup::timing
