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
  // Its label, if the change is one GPU's and not the mean of all.
  std::string gpu;
};

// What differs between two runs by more than two runs of one program do.
struct Comparison {
  // Throws std::runtime_error if they cannot be compared.
  static Comparison of(Explanation before, Explanation after);

  Change step;
  bool hasStepChanged = false;
  // The least change of a step that would have counted.
  double noise = 0;
  // Both are 0 if nothing repeats.
  std::array<uint64_t, 2> steps{};
  // The sum of the changes of kernels, as a mean over the GPUs.
  double changeOfKernels = 0;
  // The largest change first.
  std::vector<Change> parts;
  std::vector<Change> kernels;
  std::vector<Change> sites;
  std::vector<Diagnostic> diagnostics;
};

}  // namespace tracecup::analysis
