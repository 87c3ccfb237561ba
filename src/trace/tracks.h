#pragma once

#include <deque>
#include <map>
#include <string>
#include <unordered_map>

#include "trace/event.h"
#include "trace/format.h"

namespace tracecup::trace {

struct Track {
  TrackKind kind = TrackKind::kProcess;
  // A thread's id, or else a hash of what the track is for.
  uint64_t id = 0;
  std::string name;
  // Whether the output has the track's description. The caller sets it, and a new name clears it.
  bool described = false;
  uint64_t busyUntil = 0;
};

// Lays out one process's events so that a track's slices nest, as every viewer requires. What may
// overlap, such as a graph's branches on one stream, is spread over lanes of the same name.
class Tracks {
 public:
  Track& process() { return process_; }
  // For an event that names a thread or a stream, this renames it and returns its track.
  Track& of(const Event& event);
  void forgetDescriptions();

 private:
  // The tracks of one stream, or of one NVTX domain.
  struct LaneGroup {
    // The name that it had at first, from which the ids of its tracks are made.
    std::string key;
    std::string name;
    std::deque<Track> tracks;
  };

  Track& thread(uint64_t threadId);
  Track& named(const std::string& name);
  Track& ofCounter(const Event& event);
  LaneGroup& stream(const Event& event);
  Track& ofRange(const Event& event);
  Track& rename(const Event& event);
  static Track& freeLane(LaneGroup& lanes, uint64_t start, uint64_t end);

  Track process_;
  std::unordered_map<uint64_t, Track> threads_;
  std::map<std::pair<uint64_t, uint64_t>, LaneGroup> streams_;
  // By thread and domain. Start/end ranges belong to no thread, and have 0.
  std::map<std::pair<uint64_t, std::string>, LaneGroup> domains_;
  std::map<std::string, LaneGroup> others_;
  std::unordered_map<uint64_t, Track*> begunRanges_;
};

}  // namespace tracecup::trace
