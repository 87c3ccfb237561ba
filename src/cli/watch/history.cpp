#include "cli/watch/history.h"

#include <algorithm>

#include "base/text/format.h"
#include "trace/names.h"

namespace tracecup::cli {
namespace {

using trace::Category;
using trace::Mark;
using trace::Number;

// Of open ranges, and of the context that outlives its series. Beyond that, the oldest ranges and
// the names of new threads are left out.
constexpr size_t kMostKept = 4096;
// For the trace of a hang to be written.
constexpr uint64_t kTimeToWrite = 10 * trace::kSecond;

// Events with the same key replace or add to each other.
std::string keyOf(const trace::Event& event) {
  const trace::Numbers& numbers = event.numbers;
  return formatted("{} {} {} {} {}", trace::wordFor(event.category), numbers[Number::kDevice],
                   numbers[Number::kStream], numbers[Number::kThread],
                   event.category == Category::kName ? "" : event.name);
}

size_t sizeOf(const trace::Event& event) { return 2 * sizeof event + event.name.size(); }

}  // namespace

bool isContext(const trace::Event& event) {
  return event.category == Category::kDevice || event.category == Category::kName ||
         event.category == Category::kDiagnostic || event.mark == Mark::kRecordingBegan;
}

Piece Piece::of(std::string text) {
  const size_t size = text.size();
  return {std::make_shared<const std::string>(std::move(text)), 0, size};
}

History::News History::add(std::string_view chunk, const trace::Event& first,
                           trace::ChunkDecoder& decoder) {
  if (decoder.beginsSeries() || series_.empty()) {
    if (!series_.empty()) series_.back().chunks->shrink_to_fit();
    series_.emplace_back();
  }
  Series& series = series_.back();
  News news{{series.chunks, series.chunks->size(), series.chunks->size() + chunk.size()}};
  series.chunks->append(chunk);
  bytes_ += chunk.size();
  series.lastAdded = lastHeard_ = trace::now();

  bool hasRecords = false;
  for (const trace::Event* event = &first; event != nullptr; event = decoder.next()) {
    hasRecords |= event->category <= Category::kNvtx;
    learn(*event, news);
  }
  // An idle process keeps the last that it did, and a stalled one what led to that.
  if ((hasRecords && !isStalled()) || span_ == 0)
    horizon_ = lastHeard_ - std::min(span_, lastHeard_);
  while (oldest().value_or(horizon_) < horizon_) dropOldest();
  return news;
}

void History::learn(const trace::Event& event, News& news) {
  const bool isWholeAnnotation =
      event.category == Category::kNvtx && event.part == trace::Part::kWhole;
  activity_ +=
      (event.isGpuWork() && event.end != 0) || event.submitsWork || isWholeAnnotation ? 1 : 0;
  if (event.part == trace::Part::kBeginning) {
    openRanges_.insert_or_assign(event.numbers[Number::kRange], trace::OwnedEvent(event));
    if (openRanges_.size() > kMostKept) openRanges_.erase(openRanges_.begin());
  } else if (event.part == trace::Part::kEnd) {
    openRanges_.erase(event.numbers[Number::kRange]);
  } else if (isContext(event)) {
    series_.back().context.emplace_back(event);
    bytes_ += sizeOf(event);
  } else if (event.category == Category::kProgress || event.category == Category::kUnfinished) {
    if (event.category == Category::kProgress) report_.clear();
    report_.emplace_back(event);
  }
  if (!event.mark) return;
  news.answers |= event.mark == Mark::kAnswered;
  news.beginsCapture |= event.mark == Mark::kCaptureBegan;
  news.completesCapture |= event.mark == Mark::kCaptureComplete;
  if (event.mark == Mark::kRecordingBegan || event.mark == Mark::kRecordingEnded) {
    ending_ = event.ending;
    signal_ = static_cast<int>(event.numbers[Number::kSignal]);
  }
}

bool History::isStalled() const {
  return std::ranges::any_of(report_, [&](const trace::OwnedEvent& each) {
    const uint64_t elapsed = each.event.numbers[Number::kElapsed];
    return each.event.error.empty() && elapsed > trace::kSecond && elapsed < hang_ + kTimeToWrite;
  });
}

std::optional<uint64_t> History::oldest() const {
  // The chunks to come rely on the last.
  const size_t needed = connections != 0 ? 1 : 0;
  return series_.size() > needed ? std::optional(series_.front().lastAdded) : std::nullopt;
}

void History::dropOldest() {
  Series& oldest = series_.front();
  for (trace::OwnedEvent& each : oldest.context) {
    trace::Event& event = each.event;
    bytes_ -= sizeOf(event);
    std::string key = keyOf(event);
    if (const auto earlier = context_.extract(key)) {
      const trace::Event& replaced = earlier.mapped().event;
      bytes_ -= sizeOf(replaced);
      if (event.category == Category::kDiagnostic)
        event.numbers.set(Number::kCount,
                          event.numbers[Number::kCount] + replaced.numbers[Number::kCount]);
    }
    if (context_.size() >= (event.category == Category::kName ? kMostKept : 2 * kMostKept))
      continue;
    bytes_ += sizeOf(event);
    context_.emplace(std::move(key), std::move(each));
  }
  bytes_ -= oldest.chunks->size();
  horizon_ = std::max(horizon_, oldest.lastAdded);
  series_.pop_front();
}

trace::Writer History::writerWithContext(bool withDiagnostics) const {
  trace::Writer writer(process_, 0);
  for (const auto& [key, each] : context_) {
    if (withDiagnostics || !each.event.level) writer.add(each.event);
  }
  for (const auto& [id, each] : openRanges_) writer.add(each.event);
  return writer;
}

Piece History::chunkOf(const trace::Event& event) const {
  trace::Writer writer(process_, 0);
  writer.add(event);
  return Piece::of(writer.take());
}

Piece History::status() const {
  trace::Writer writer(process_, 0);
  writer.add(trace::markEvent(Mark::kRecordingBegan, process_.began));
  for (const trace::OwnedEvent& each : report_) writer.add(each.event);
  return Piece::of(writer.take());
}

Piece History::contextForCapture() const {
  trace::Writer writer = writerWithContext(false);
  for (size_t at = 0; at + 1 < series_.size(); ++at) {
    for (const trace::OwnedEvent& each : series_[at].context) {
      if (!each.event.level) writer.add(each.event);
    }
  }
  return Piece::of(writer.take());
}

std::vector<Piece> History::all() const {
  trace::Writer writer = writerWithContext(true);
  if (horizon_ > process_.began) writer.add(trace::markEvent(Mark::kHistoryBegan, horizon_));
  std::vector<Piece> pieces{Piece::of(writer.take())};
  for (const Series& series : series_) pieces.push_back({series.chunks, 0, series.chunks->size()});
  return pieces;
}

}  // namespace tracecup::cli
