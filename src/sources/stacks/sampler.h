// Samples the stacks of the threads that call CUDA from Python. It reads their memory and sends no
// signal, so nothing that they do is interrupted.
#pragma once

#include "base/clock.h"

namespace tracecup::stacks {

// 0 for none.
void setSamplePeriod(Nanoseconds period);
// Call once there is a thread to sample.
void startSampler();

}  // namespace tracecup::stacks
