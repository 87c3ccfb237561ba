#pragma once

#include <map>
#include <set>

#include "analysis/by_name.h"
#include "analysis/recorded_time.h"
#include "analysis/timeline/by_correlation.h"
#include "analysis/timeline/spool.h"
#include "trace/process.h"
#include "trace/stacks.h"

namespace tracecup::analysis {

class Texts {
 public:
  TextId idOf(std::string_view text) {
    if (text.empty()) return 0;
    auto& [kept, id] = ids_.entryOf(text);
    if (id == 0) {
      id = static_cast<TextId>(texts_.size());
      texts_.push_back(kept);
    }
    return id;
  }
  std::string_view operator[](TextId id) const { return texts_[id]; }

 private:
  ByName<TextId> ids_;
  std::vector<std::string_view> texts_{""};
};

// What is known of one process before its spans are scanned.
struct Timeline {
  size_t index = 0;
  trace::Process process;
  RecordedTime recorded;
  trace::Stacks stacks;
  std::set<uint16_t> devices;
  // The threads that give the GPUs work, and those that run PyTorch's backward passes.
  std::set<uint32_t> submitters;
  std::set<uint32_t> autogradThreads;
  CorrelationSet largePageableCopies;
  // Such as that of .item(). They matter only because the host waits for them.
  CorrelationSet copiesOfValues;
};

// Takes events in any order, and gives each process's in the order of their starts.
class Timelines {
 public:
  // Unless they are exact, ranges such as "step 17" lose their numbers.
  explicit Timelines(bool hasExactNames = false) : hasExactNames_(hasExactNames) {}

  void add(const trace::Process& process, const trace::Event& event);

  std::deque<Timeline>& all() { return timelines_; }
  Texts& texts() { return texts_; }

  template <typename Visit>
  void scan(const Timeline& timeline, Visit visit) {
    spool_.scan(timeline.index, [&](std::span<const Span> spans) {
      for (const Span& span : spans) visit(span);
      scanned_ += spans.size();
      if (onScanned) onScanned(static_cast<double>(scanned_) / static_cast<double>(spool_.size()));
    });
  }

  // Takes how many times all spans have been scanned so far.
  std::function<void(double)> onScanned;

 private:
  Timeline& timelineOf(const trace::Process& process);
  void describeWork(Timeline& timeline, const trace::Event& event, Span& span);
  void describeCall(Timeline& timeline, const trace::Event& event, Span& span);
  void describeRange(const trace::Event& event, Span& span);

  bool hasExactNames_;
  Texts texts_;
  Spool spool_;
  uint64_t scanned_ = 0;
  std::deque<Timeline> timelines_;
  std::map<uint32_t, Timeline*> byProcess_;
  Timeline* latest_ = nullptr;
  // By the name of the call.
  std::vector<std::optional<Role>> roles_;
  std::string rangeName_;
};

}  // namespace tracecup::analysis
