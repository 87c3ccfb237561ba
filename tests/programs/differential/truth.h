// Holds the records of a traced run against what its kernels saw.
#pragma once

#include "programs/differential/runner.h"

namespace tracecup::differential {

// What NVIDIA's records add to a kernel's own span, on an H100.
inline constexpr double kDispatch = 900;

struct Finding {
  // The largest of the three errors.
  double error() const;
  double bound() const { return static_cast<double>(seen.bound.nanoseconds); }
  bool isMarked() const { return seen.bound.doubt != TRACECUP_DOUBT_NONE; }

  const Program* program = nullptr;
  size_t index = 0;
  Kind kind = Kind::kPlain;
  Observed seen;
  // Shown minus true, beyond what the truth itself leaves open. A copy or memset cannot time
  // itself, so it is only held between the kernels and calls around it.
  double startError = 0;
  double endError = 0;
  double durationError = 0;
  // From when a kernel had nothing left to wait for until it started. Zero if that is unknown.
  double delay = 0;
  bool waitedForSms = false;
  bool overlappedOthers = false;
  bool overlappedPrimary = false;
};

std::vector<Finding> examine(const Program& program, const Run& run);

// When the last kernel ended by its own account, from the run's release.
double lastKernelEnd(const Run& run);

}  // namespace tracecup::differential
