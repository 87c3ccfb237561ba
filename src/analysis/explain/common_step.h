// Each GPU's step is found alone, so it may be several of another GPU's, or of another run's.
#pragma once

#include "analysis/explain/explanation.h"

namespace tracecup::analysis {

// Gives the GPUs that work together the step that most of them have.
void agreeOnStep(std::vector<GpuSummary>& gpus);

// Makes a run's step that of the other, where one is several of the other's.
void matchSteps(Explanation& run, const Explanation& other);

}  // namespace tracecup::analysis
