// The part of some traces that a command's options choose.
#pragma once

#include <limits>

#include "analysis/timeline/range_work.h"

namespace tracecup::cli {

struct Selection {
  // Seconds from the traces' start.
  double from = 0;
  double to = std::numeric_limits<double>::infinity();
  // Each is empty for all.
  std::vector<uint32_t> pids;
  std::vector<uint32_t> ranks;
  std::vector<uint32_t> streams;
  std::string range;

  bool hasTimes() const { return from != 0 || to != Selection().to; }
  bool isAll() const {
    return !hasTimes() && pids.empty() && ranks.empty() && streams.empty() && range.empty();
  }
};

class Filter {
 public:
  // It reads the traces, if it needs their start or their ranges. Throws for a bad selection.
  Filter(Selection selection, const std::vector<std::string>& paths);

  // What only describes a process, such as a frame or a diagnostic, passes with the process.
  bool passes(const trace::Process& process, const trace::Event& event) const {
    return isAll_ || passesSelection(process, event);
  }
  bool admits(const trace::Process& process) const;
  // Null unless a range was chosen.
  const analysis::RangeContents* range() const { return range_ ? &*range_ : nullptr; }

 private:
  bool passesSelection(const trace::Process& process, const trace::Event& event) const;

  Selection selection_;
  bool isAll_;
  analysis::Interval time_{0, UINT64_MAX};
  std::optional<analysis::RangeContents> range_;
};

}  // namespace tracecup::cli
