#pragma once

#include <cstdio>
#include <deque>
#include <functional>
#include <memory>
#include <span>
#include <vector>

#include "analysis/timeline/span.h"

namespace tracecup::analysis {

// Sorts several lists of spans by time, in bounded memory. What does not fit goes to a temporary
// file in sorted runs, which each scan merges. Throws std::system_error if that cannot be written.
class Spool {
 public:
  using Visitor = std::function<void(std::span<const Span>)>;

  explicit Spool(size_t mostHeld = size_t{1} << 20U) : mostHeld_(mostHeld) {}

  // Lists are numbered from 0.
  void add(size_t list, const Span& span) {
    if (list >= lists_.size()) lists_.resize(list + 1);
    lists_[list].held.push_back(span);
    lists_[list].isSorted = false;
    if (++held_ == mostHeld_) spill();
  }

  // Visits the spans in batches.
  void scan(size_t list, const Visitor& visit);
  uint64_t size() const { return written_ + held_; }

 private:
  struct Run {
    uint64_t first;
    uint64_t count;
  };
  struct List {
    std::vector<Span> held;
    bool isSorted = false;
    std::vector<Run> runs;
  };

  void spill();
  void merge(const std::vector<Run>& runs, const Visitor& visit) const;

  size_t mostHeld_;
  size_t held_ = 0;
  uint64_t written_ = 0;
  std::vector<List> lists_;
  std::unique_ptr<std::FILE, int (*)(std::FILE*)> file_{nullptr, std::fclose};
};

}  // namespace tracecup::analysis
