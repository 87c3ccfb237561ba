#pragma once

#include "analysis/explain/explanation.h"

namespace tracecup::analysis {

// Of a time in a step.
struct Change {
  std::string name;
  double before = 0;
  double after = 0;
  double countBefore = 0;
  double countAfter = 0;
};

// What differs between two runs by more than two runs of one program do.
struct Comparison {
  // Throws std::runtime_error if they cannot be compared.
  static Comparison of(Explanation before, Explanation after);

  double changeOfKernels() const;

  Change step;
  bool hasStepChanged = false;
  // The least change of a step that would have counted.
  double noise = 0;
  bool repeats = false;
  // The largest change first.
  std::vector<Change> parts;
  std::vector<Change> kernels;
  std::vector<Change> sites;
  std::vector<Diagnostic> diagnostics;
};

}  // namespace tracecup::analysis
