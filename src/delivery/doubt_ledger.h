// Decides when estimated times deserve a diagnostic. Any run has a few, where the system interrupts
// the poller, and each record says so itself. They matter once they are a real part of some name's
// time.
#pragma once

#include <array>
#include <unordered_map>

#include "records/layouts.h"
#include "timing/estimation/interval.h"

namespace tracecup::delivery {

// For one thread at a time.
class DoubtLedger {
 public:
  void add(const records::GpuRecord& record, const timing::Interval& interval);
  // Names those that have become doubtful, or much more so, since the last time.
  void report();
  // For a new profile.
  void clear() {
    accounts_.clear();
    time_ = 0;
  }

 private:
  static constexpr size_t kDoubts = static_cast<size_t>(timing::Doubt::kShared) + 1;

  struct Account {
    uint64_t records = 0;
    uint64_t estimates = 0;
    Nanoseconds time = 0;
    std::array<Nanoseconds, kDoubts> doubtByCause{};
    Nanoseconds doubt = 0;
    Nanoseconds largestBound = 0;
    Nanoseconds reportedDoubt = 0;
  };

  // Names are interned.
  std::unordered_map<const char*, Account> accounts_;
  Nanoseconds time_ = 0;
  bool hasNewDoubt_ = false;
  size_t lists_ = 0;
};

}  // namespace tracecup::delivery
