// ENVIRONMENT records: each GPU's clocks, temperature, power and fan, as NVML tells them.
#pragma once

namespace tracecup::cuda {

// Loads NVML. False, with a diagnostic, if there is none.
bool canSampleEnvironment();

// Makes the records, if it is time for them. For the worker alone.
void sampleEnvironment();

}  // namespace tracecup::cuda
