// What a test can do to the simulated driver beyond CUDA's own API.
#pragma once

#include <cuda.h>

#include <cstdint>

extern "C" {

// The next `times` calls of a function, by its exported name, return `result` and do nothing.
void simFail(const char* function, CUresult result, int times);

// The same, once `skipped` more calls have worked.
void simFailLater(const char* function, int skipped, CUresult result, int times);

// This thread's calls of a function are neither counted nor failed, until it names another or null.
void simSpare(const char* function);

// How often a function has been called, by its exported name. Null stands for all of them.
uint64_t simCallCount(const char* function);

// Gives device 0 a compute capability, such as 90 for 9.0.
void simSetCapability(int capability);

// Moves the GPU's clock ahead, as if that much time had passed.
void simAdvanceGpuClock(int64_t nanoseconds);

// Adds to the gap before each operation on a stream, and before a programmatic dependent.
void simLengthenGaps(int64_t nanoseconds);

// Holds back each event on a stream of raised priority, as a busy GPU does.
void simDelayUrgentEvents(int64_t nanoseconds);

// What a kernel would read from %globaltimer now.
uint64_t simGlobalTimer();

// How many graphs and executable graphs exist.
size_t simGraphCount();

// How many bytes have been copied in all.
uint64_t simBytesCopied();

// How many events exist.
size_t simEventCount();
}

namespace sim {

// What starting a kernel costs the simulated GPU: a duration is a kernel's span plus this.
inline constexpr int64_t kDispatch = 800;

}  // namespace sim
