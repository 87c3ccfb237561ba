// What the timer needs of a kernel launch, and asks of it.
#pragma once

#include <optional>

#include "records/kernel_record.h"
#include "sources/cuda/work/submission.h"

namespace tracecup::cuda {

// Begins the submission's timer if that is open. Returns an attribute to add to the launch.
std::optional<CUlaunchAttribute> beginLaunch(Submission& submission, const records::Launch& launch);

// Makes the launch with one more attribute. False if nothing was launched.
bool launchWith(const CUlaunchAttribute& attribute, const records::Launch& launch, CUstream stream);

}  // namespace tracecup::cuda
