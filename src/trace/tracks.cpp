#include "trace/tracks.h"

#include <algorithm>

namespace tracecup::trace {
namespace {

// Bounds the search for a free lane. If more slices overlap, a viewer draws them wrongly, but their
// times are stored correctly.
constexpr size_t kMostLanes = 256;

}  // namespace

Track& Tracks::of(const Event& event) {
  const bool isUnfinished = event.category == Category::kUnfinished;
  if (event.isGpuWork() || (isUnfinished && event.end != 0))
    return freeLane(stream(event), event.start, event.end);
  if (isUnfinished || event.category == Category::kProgress) return named("GPU progress");
  if (event.category == Category::kCountedCalls) return named("Counted calls");
  if (event.category == Category::kFrame) return named("Stack frames");
  if (event.category == Category::kCounter) return ofCounter(event);
  if (event.category == Category::kSample)
    return named("Python thread " + std::to_string(event.numbers[Number::kThread]));
  if (event.category == Category::kNvtx) return ofRange(event);
  if (event.category == Category::kName) return rename(event);
  return event.numbers.has(Number::kThread) ? thread(event.numbers[Number::kThread]) : process_;
}

Track& Tracks::thread(uint64_t threadId) {
  const auto id = static_cast<uint32_t>(threadId);
  const auto found = threads_.find(id);
  if (found != threads_.end()) return found->second;
  return threads_[id] = {TrackKind::kThread, id};
}

Track& Tracks::ofCounter(const Event& event) {
  Track& track = named("GPU " + std::to_string(event.numbers[Number::kDevice]) + " " +
                       std::string(event.name));
  track.kind = TrackKind::kCounter;
  return track;
}

Track& Tracks::named(const std::string& name) {
  LaneGroup& lanes = others_[name];
  if (lanes.key.empty()) lanes.name = lanes.key = name;
  return freeLane(lanes, 0, 0);
}

Tracks::LaneGroup& Tracks::stream(const Event& event) {
  const uint64_t device = event.numbers[Number::kDevice];
  const uint64_t id = event.numbers[Number::kStream];
  LaneGroup& lanes = streams_[{device, id}];
  if (lanes.key.empty()) {
    lanes.name = lanes.key = "GPU " + std::to_string(device) + " stream " + std::to_string(id);
  }
  return lanes;
}

Track& Tracks::ofRange(const Event& event) {
  const uint64_t range = event.numbers[Number::kRange];
  if (const auto begun = begunRanges_.find(range);
      event.part == Part::kEnd && begun != begunRanges_.end()) {
    Track& track = *begun->second;
    if (track.busyUntil == UINT64_MAX) track.busyUntil = event.end;
    begunRanges_.erase(begun);
    return track;
  }
  const std::string_view domain = event.domain;
  const bool nests = event.style != RangeStyle::kStartEnd;
  const uint64_t threadId = nests ? event.numbers[Number::kThread] : 0;
  Track* track = nullptr;
  // A library's calls go above their launches.
  if (nests && (domain.empty() || !event.library.empty())) {
    track = &thread(threadId);
  } else {
    LaneGroup& lanes = domains_[{threadId, std::string(domain)}];
    if (lanes.key.empty()) {
      lanes.name = lanes.key = "NVTX " + std::string(domain) + (domain.empty() ? "" : " ") +
                               (nests ? "thread " + std::to_string(threadId) : "start/end");
    }
    const uint64_t end = event.part == Part::kBeginning ? UINT64_MAX : event.end;
    track = &freeLane(lanes, event.start, nests ? 0 : end);
  }
  if (event.part == Part::kBeginning) begunRanges_[range] = track;
  return *track;
}

Track& Tracks::rename(const Event& event) {
  if (!event.numbers.has(Number::kStream)) {
    Track& track = thread(event.numbers[Number::kThread]);
    track.name = event.name;
    track.described = false;
    return track;
  }
  LaneGroup& lanes = stream(event);
  lanes.name = lanes.key + " (" + std::string(event.name) + ")";
  for (Track& track : lanes.tracks) {
    track.name = lanes.name;
    track.described = false;
  }
  return freeLane(lanes, event.start, 0);
}

// An `end` of 0 takes the first lane, and does not occupy it.
Track& Tracks::freeLane(LaneGroup& lanes, uint64_t start, uint64_t end) {
  std::deque<Track>& tracks = lanes.tracks;
  auto lane = std::find_if(tracks.begin(), tracks.end(),
                           [&](const Track& each) { return end == 0 || each.busyUntil <= start; });
  if (lane == tracks.end()) {
    if (tracks.size() < kMostLanes) {
      // A hash, so that a process which calls exec gives a track the same id again.
      const uint64_t hash = TextHash()(lanes.key) + tracks.size();
      tracks.push_back({TrackKind::kNamed, hash % (uint64_t{1} << kTrackIdBits), lanes.name});
    }
    lane = tracks.end() - 1;
  }
  lane->busyUntil = std::max(lane->busyUntil, end);
  return *lane;
}

void Tracks::forgetDescriptions() {
  const auto forget = [](auto& lanesByKey) {
    for (auto& [key, lanes] : lanesByKey) {
      for (Track& track : lanes.tracks) track.described = false;
    }
  };
  process_.described = false;
  for (auto& [id, track] : threads_) track.described = false;
  forget(streams_);
  forget(domains_);
  forget(others_);
}

}  // namespace tracecup::trace
