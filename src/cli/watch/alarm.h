#pragma once

#include <set>
#include <string>

#include "cli/watch/histories.h"

namespace tracecup::cli {

// Decides when the history is written without anybody asking.
class Alarm {
 public:
  struct Cause {
    // Such as "process 12 was killed".
    std::string text;
    // Whether the job's other ranks should write theirs too.
    bool concernsRanks = true;
  };

  explicit Alarm(const Histories& histories) : histories_(histories) {}

  void raise(Cause cause);
  // Of the program: nothing if the tool was killed, and cannot tell.
  void noteEnd(std::optional<bool> hasFailed);
  // Call regularly. Returns a cause if it is time to write.
  std::optional<Cause> check();
  bool isPending() const { return pendingSince_ != 0; }

 private:
  // The pid, the time at which it began, and what has happened to it.
  using Incident = std::tuple<uint32_t, uint64_t, uint64_t>;

  std::map<Incident, std::string> incidents() const;
  uint64_t measureOfContents() const;

  const Histories& histories_;
  std::optional<Cause> raised_;
  std::set<Incident> known_;
  uint64_t pendingSince_ = 0;
  std::optional<uint64_t> written_;
  size_t count_ = 0;
  bool hasEnded_ = false;
};

}  // namespace tracecup::cli
