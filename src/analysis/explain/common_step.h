// Each GPU's step is found alone, so one's may be several of another's.
#pragma once

#include "analysis/steps/summary.h"

namespace tracecup::analysis {

// Makes its step `factor` times as long, with all that is in it.
void scaleStep(GpuSummary& gpu, double factor);

// Gives the GPUs that work together the step that most of them have.
void agreeOnStep(std::vector<GpuSummary>& gpus);

}  // namespace tracecup::analysis
