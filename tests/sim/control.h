// What a test can do to the simulated driver beyond CUDA's own API.
#pragma once

#include <cuda.h>

#include <cstdint>
#include <string>
#include <vector>

namespace sim {

// What starting a kernel costs the simulated GPU: a duration is a kernel's span plus this.
inline constexpr int64_t kDispatch = 750;
// From a call to the start of its work on an idle GPU.
inline constexpr int64_t kSubmitLatency = 3300;
// Between two operations of a stream.
inline constexpr int64_t kStreamGap = 1600;
// From a kernel's trigger to the start of its programmatic dependent.
inline constexpr int64_t kProgrammaticGap = 500;
// From handing a kernel to the scheduler to its start, if there is room.
inline constexpr int64_t kHandOver = 500;
// From the end of work until the host can see it.
inline constexpr int64_t kEndLatency = 700;
// How many unfinished operations a hardware queue takes before a call blocks.
inline constexpr size_t kQueueEntries = 1021;
// What the compiler is taken to have given each kernel of a cubin.
inline constexpr int kRegistersInBinary = 24;

// The GPU memory of an executable graph.
inline constexpr size_t kBytesOfGraphNode = 2500;

// CU_LAUNCH_ATTRIBUTE_DEVICE_UPDATABLE_KERNEL_NODE, which toolkits before 12.4 lack.
inline constexpr int kDeviceUpdatable = 13;

// As CUgraphConditionalNodeType, which older toolkits lack in part.
enum class Conditional : uint8_t { kIf, kWhile, kSwitch };

// Times are on the host's CLOCK_MONOTONIC, and may still be to come.
struct Operation {
  // A kernel's, or "memcpy", "memset", "graph", "host", "event" (a timing event) or "other".
  std::string name;
  // Never one of the special handles. The id is the one that cuStreamGetId gives.
  CUstream stream = nullptr;
  uint64_t streamId = 0;
  // A graph's nodes are listed before the graph.
  bool isGraphNode = false;
  int64_t handedOver = 0;
  int64_t start = 0;
  int64_t end = 0;
  // Of a stamp: how long after its time the word appeared. Only a thread that runs can store it.
  int64_t lateness = 0;
  // When the call that submitted it returned. 0 for all but a call's last operation.
  int64_t returned = 0;
};

}  // namespace sim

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

// What a kernel would read from %globaltimer now.
uint64_t simGlobalTimer();

// How many graphs and executable graphs exist.
size_t simGraphCount();

// How many bytes have been copied in all.
uint64_t simBytesCopied();

// How many events exist.
size_t simEventCount();

// Sets each context's number of hardware queues, in place of CUDA_DEVICE_MAX_CONNECTIONS.
void simSetConnections(int count);

// Replaces kQueueEntries, for a test of what only many queues would otherwise reach.
void simSetQueueEntries(size_t count);

// Hands over nothing that is submitted from now on until this time on CLOCK_MONOTONIC.
void simRunOtherProcessUntil(int64_t time);

// Makes a launch with a launch-completion event an invalid value, as on a driver before 12.3.
void simRefuseLaunchCompletion(bool refuse);

// Makes the calls that give the ids of graphs and nodes work, as from CUDA 13.1.
void simTellGraphIds(bool tells);

// Makes an instantiation wait for running work, as the real driver's does when it needs more
// memory.
void simMakeInstantiationWait(bool waits);

// Makes each cuEventQuery sleep this long before it looks. Zero also wakes those that are asleep.
void simStallEventQueries(int64_t nanoseconds);

// How many entries of all hardware queues are unfinished.
size_t simUnfinishedEntries();

// Starts an empty log of operations, or stops adding to it. Plain events and waits are left out.
void simLogOperations(bool on);

// The log, in the order of submission.
void simGetOperations(std::vector<sim::Operation>* operations);
}

namespace sim {

inline std::vector<Operation> operations() {
  std::vector<Operation> all;
  simGetOperations(&all);
  return all;
}

}  // namespace sim
