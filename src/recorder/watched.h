#pragma once

#include "recorder/keeper_link.h"
#include "recorder/own_client.h"
#include "recorder/process_trace.h"

namespace tracecup::recorder {

// Carries out the keeper's commands, in a process under `tracecup watch`.
//
//              kBeginCapture              kEndCapture
//   kWatching --------------> kCapturing ------------> kAwaitingWork
//       ^------------------------------------------------------'  the capture's work has finished
class Watched {
 public:
  Watched(const trace::RunSettings& run, const OwnClient& client)
      : client_(client), keepsHistory_(run.history != 0), link_(run.keeper) {}

  KeeperLink& link() { return link_; }
  // Whether calls make records now.
  bool records() const { return !hasQuit_ && (keepsHistory_ || phase_ != Phase::kWatching); }
  bool isCapturing() const { return phase_ == Phase::kCapturing; }

  // Enables what is wanted from the start.
  void enable() const;
  // For a forked child, which takes no part in its parent's capture unless it is told to.
  void inheritFrom(Watched& parent);
  // Call once the trace has connected. A capture that is under way then has all of this process.
  void join(ProcessTrace& trace);
  // For one thread at a time. Returns whether the next call should come soon.
  bool serve(ProcessTrace& trace);

 private:
  enum class Phase : uint8_t { kWatching, kCapturing, kAwaitingWork };

  // With `time`, it counts from then.
  void beginCapture(ProcessTrace& trace, std::optional<uint64_t> time = std::nullopt);
  void obey(ProcessTrace& trace, std::optional<uint64_t> captureTime);
  void endCapture(ProcessTrace& trace);
  void completeCapture(ProcessTrace& trace);
  void setRecording(bool on) const;
  // Between a capture and what the process does otherwise.
  void setExact(bool on) const;

  const OwnClient& client_;
  bool keepsHistory_;
  KeeperLink link_;
  std::atomic<Phase> phase_ = Phase::kWatching;
  std::atomic<bool> hasQuit_ = false;
  uint64_t captureEnded_ = 0;
  bool hasDescribedResources_ = false;
  // The library is set up for a capture of the parent's.
  bool hasInheritedCapture_ = false;
};

}  // namespace tracecup::recorder
