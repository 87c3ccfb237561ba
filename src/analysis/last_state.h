// What each process and its GPUs were doing when last heard of.
#pragma once

#include <map>
#include <vector>

#include "trace/event.h"
#include "trace/process.h"

namespace tracecup::analysis {

// The first operation on a stream, or one of the running nodes of a graph. Times are in
// nanoseconds.
struct UnfinishedWork {
  bool isNode() const { return numbers.has(trace::Number::kNodeElapsed); }
  // A node's own time, and not its graph's.
  uint64_t elapsed() const {
    return numbers[isNode() ? trace::Number::kNodeElapsed : trace::Number::kElapsed];
  }

  std::string name;
  trace::WorkState state = trace::WorkState::kUnknown;
  // The device, the stream, the graph and node, the times, and how much is behind it.
  trace::Numbers numbers;
  // Outermost first.
  std::vector<std::string> ranges;
  std::string error;
  // The first few of those behind it.
  std::vector<std::string> queued;
};

struct LastState {
  trace::Process process;
  // Nothing if it was killed, or is still running.
  std::optional<trace::Ending> ending;
  int signal = 0;
  // Of its last report, or of later work. 0 if it has neither.
  uint64_t time = 0;
  bool isGpuTraced = false;
  // Those that have finished.
  uint64_t operations = 0;
  // Those that have started.
  uint64_t collectives = 0;
  // When the last of those was last known to run.
  uint64_t lastCollective = 0;
  std::vector<UnfinishedWork> work;
};

class LastStates {
 public:
  void add(const trace::Process& process, const trace::Event& event) {
    using enum trace::Category;
    if (event.isGpuWork() && event.end != 0) addFinished(process, event);
    if (event.category == kProgress || event.category == kUnfinished ||
        event.category == kLifecycle)
      addChange(process, event);
  }
  // By rank, host and pid.
  std::vector<LastState> list() const;

 private:
  void addFinished(const trace::Process& process, const trace::Event& work);
  void addChange(const trace::Process& process, const trace::Event& event);

  std::map<uint32_t, LastState> byId_;
};

}  // namespace tracecup::analysis
