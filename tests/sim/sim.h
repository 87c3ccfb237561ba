// A simulated CUDA driver: a test double with two devices and memory backed by the host.
//
// Work takes effect at once, when it is submitted. Only its time is simulated: its start and end
// are fixed at submission, and queries and waits compare them with the real clock.
// One lock guards everything, and is released while a call waits.
#pragma once

#include <cuda.h>

#include <array>
#include <cstdint>
#include <deque>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <queue>
#include <span>
#include <string>
#include <vector>

#include "control.h"
#include "lock.h"
#include "multiprocessors.h"

namespace sim {

constexpr int kMostConnections = 32;

// What the scheduler knows of a kernel.
struct KernelTraits {
  std::string name;
  Grid grid;
  // When its programmatic dependent may start, at the latest at its end.
  int64_t triggersAfter = INT64_MAX;
  bool waitsForPredecessor = false;
  bool isStamp = false;
};

// Hands over its streams' operations in the order of their submission.
struct HardwareQueue {
  int64_t heldUntil = 0;
  std::priority_queue<int64_t, std::vector<int64_t>, std::greater<>> ends;
};

// What a conditional handle points at.
struct Condition {
  unsigned initial = 0;
  unsigned value = 0;
};

// Only its latest spell of work is kept.
struct CopyEngine {
  int64_t busyFrom = 0;
  int64_t busyUntil = 0;
};

}  // namespace sim

// The driver's handle types are ours to define.
struct CUgraphNode_st {
  struct Edge {
    CUgraphNode from;
    CUgraphEdgeData data{};
  };

  CUgraphNodeType type;
  // Runs the node from the given time, and returns when it ends.
  std::function<int64_t(int64_t start)> run;
  CUgraph child = nullptr;
  // What the getters give. `run` owns a kernel's arguments.
  CUDA_KERNEL_NODE_PARAMS kernel{};
  CUDA_MEMCPY3D copy{};
  CUDA_MEMSET_NODE_PARAMS fill{};
  sim::KernelTraits traits;

  std::map<int, CUlaunchAttributeValue> attributes;
  // Of a conditional node.
  std::vector<CUgraph> bodies;
  sim::Condition* condition = nullptr;
  sim::Conditional conditional{};

  CUgraph graph = nullptr;
  std::vector<Edge> after;
  // In an executable: the node that it was made from.
  CUgraphNode origin = nullptr;
  bool enabled = true;
  uint32_t number = 0;
  // Of a batch of copies: the destinations, the sources, and the sizes.
  std::array<std::vector<CUdeviceptr>, 2> batchAddresses;
  std::vector<size_t> batchSizes;
};

struct CUgraph_st {
  std::vector<std::shared_ptr<CUgraphNode_st>> nodes;
  // They start high, so that no count of the library's own can match them by chance.
  static inline uint32_t lastId = 7000;
  uint32_t id = ++lastId;
  uint32_t nodesEver = 0;
};

struct CUgraphExec_st {
  CUgraph graph = nullptr;
  int64_t busyUntil = 0;
  CUgraph source = nullptr;
  size_t bytes = 0;
};

struct CUctx_st {
  CUdevice device = 0;
  uint64_t id = 0;
  bool active = false;
  int retains = 0;
  CUstream legacyStream = nullptr;
  int64_t busyUntil = 0;
  size_t streamsMade = 0;
  // For kernels, uploads and downloads.
  std::array<sim::HardwareQueue, size_t{3} * sim::kMostConnections> queues;
  int attachments = 0;
  // Of a green context.
  unsigned multiprocessors = 0;
};

struct CUstream_st {
  CUcontext context = nullptr;
  uint64_t id = 0;
  unsigned flags = 0;
  int priority = 0;
  // Among its context's streams, which decides its hardware queue.
  size_t ordinal = 0;
  int64_t busyUntil = 0;
  // Of its last operation, if that is a kernel.
  std::optional<int64_t> trigger;
  // The nodes that a recapture has yet to replace, last first.
  std::vector<CUgraphNode> recaptured;
  // Whether its last operation is a timing event or a stamp.
  bool endsWithMarker = false;
  CUgraph capture = nullptr;
  CUstreamCaptureMode captureMode = CU_STREAM_CAPTURE_MODE_GLOBAL;
  bool captureInvalid = false;
  std::vector<CUgraphNode> captureTail;
  CUstreamAttrValue accessWindow{};
};

struct CUevent_st {
  CUcontext context = nullptr;
  unsigned flags = 0;
  std::optional<int64_t> time;
  // When the host sees it finished.
  int64_t seen = 0;
  int64_t gpuTime = 0;
  // If it was last recorded in a capture.
  CUgraph capture = nullptr;
  std::vector<CUgraphNode> captureTail;
};

struct CUfunc_st {
  std::string name;
  std::map<CUfunction_attribute, int> attributes;
  std::array<std::byte, 64> legacyArguments{};
  CUmodule module = nullptr;
};

struct CUmod_st {
  struct Variable {
    size_t bytes = 0;
    bool managed = false;
    std::map<uint64_t, CUdeviceptr> byContextId;
  };

  CUcontext context = nullptr;
  bool isBinary = false;
  std::map<std::string, CUfunction> functions;
  std::map<std::string, Variable> variables;
};

struct CUmemPoolHandle_st {
  CUdevice device = 0;
  uint64_t releaseThreshold = 0;
  uint64_t reserved = 0;
  // As on the real driver, cuMemFree does not lower it.
  uint64_t used = 0;
};

struct CUmipmappedArray_st {
  std::vector<CUarray> levels;
};

struct CUarray_st {
  CUDA_ARRAY3D_DESCRIPTOR descriptor{};
  size_t rowBytes = 0;
  std::vector<std::byte> bytes;
};

namespace sim {

constexpr int kDevices = 2;
constexpr size_t kDeviceMemory = size_t{4} << 30U;

struct Failure {
  CUresult result;
};

inline void require(bool condition, CUresult otherwise = CUDA_ERROR_INVALID_VALUE) {
  if (!condition) throw Failure{otherwise};
}

// Owns the objects behind one type of handle, so that a stale handle is an error and not a crash.
template <typename T>
class Handles {
 public:
  T* add(T object) {
    auto owned = std::make_unique<T>(std::move(object));
    T* handle = owned.get();
    all[handle] = std::move(owned);
    return handle;
  }
  T& operator[](const T* handle) {
    const auto found = all.find(handle);
    require(found != all.end(), CUDA_ERROR_INVALID_HANDLE);
    return *found->second;
  }
  void remove(const T* handle) { require(all.erase(handle) == 1, CUDA_ERROR_INVALID_HANDLE); }

  std::map<const T*, std::unique_ptr<T>> all;
};

struct Allocation {
  CUmemorytype type = CU_MEMORYTYPE_DEVICE;
  bool managed = false;
  CUcontext context = nullptr;
  size_t size = 0;
  std::shared_ptr<void> storage;
  // Pooled and mapped memory has no context.
  CUdevice device = 0;
  CUmemoryPool pool = nullptr;
  CUmemAccess_flags access = CU_MEM_ACCESS_FLAGS_PROT_READWRITE;
};

struct State {
  Lock mutex;
  bool initialised = false;
  bool hasShutDown = false;
  // A kernel has written through a null pointer.
  bool faulted = false;
  // When the host learns that a running kernel has.
  int64_t faultsAt = INT64_MAX;
  uint64_t lastContextId = 0;
  uint64_t lastStreamId = 0;
  int64_t gpuClockOffset = 0;
  std::array<int, kDevices> capabilities{90, 86};
  // As on an H100 and an RTX A6000.
  std::array<Multiprocessors, kDevices> multiprocessors{
      Multiprocessors(132, {32, 2048, kRegistersPerSm, 228 << 10}),
      Multiprocessors(84, {16, 1536, kRegistersPerSm, 100 << 10})};
  std::array<CopyEngine, kDevices> uploadEngines{};
  // Zero until cuInit or a test sets it.
  int connections = 0;
  size_t queueEntries = kQueueEntries;
  int64_t otherProcessUntil = 0;
  bool refusesLaunchCompletion = false;
  bool tellsGraphIds = false;
  bool instantiationWaits = false;
  // Of device 0. What destroyed executables had is kept until an allocation fails.
  size_t graphBytes = 0;
  size_t keptGraphBytes = 0;
  std::deque<Condition> conditions;
  // Begun and not ended. It spares a query the search of every stream.
  int captures = 0;
  std::array<CUcontext, kDevices> primaryContexts{};
  Handles<CUctx_st> contexts;
  Handles<CUstream_st> streams;
  Handles<CUevent_st> events;
  Handles<CUmod_st> modules;
  Handles<CUfunc_st> functions;
  Handles<CUarray_st> arrays;
  Handles<CUmipmappedArray_st> mipmaps;
  Handles<CUmemPoolHandle_st> pools;
  Handles<CUgraph_st> graphs;
  Handles<CUgraphExec_st> executables;
  std::map<CUdeviceptr, Allocation> allocations;
  std::multimap<int64_t, uint64_t*> stampsToCome;
};

State& state();

struct ThreadState {
  std::vector<CUcontext> contextStack;
  // By the context's id, which is never reused.
  std::map<uint64_t, CUstream> perThreadStreams;
};

ThreadState& thisThread();

// Set while a _ptsz or _ptds variant runs.
inline thread_local bool perThreadDefault = false;

enum class Needs { kInit, kNothing };

// The body of an exported function: takes the lock, injects faults and turns Failure into a result.
CUresult call(const std::function<void()>& body, Needs needs = Needs::kInit,
              const char* name = __builtin_FUNCTION());

// The same, for a function whose one result goes through a pointer.
template <typename T, typename Compute>
CUresult answer(T* out, Compute compute, const char* name = __builtin_FUNCTION()) {
  const auto body = [&] {
    require(out != nullptr);
    *out = compute();
  };
  return call(body, Needs::kInit, name);
}

// The same, for a function that may answer "not ready". A Failure takes microseconds to throw, so a
// poll would see work finish later than a wait does.
CUresult query(const std::function<bool()>& isReady, const char* name = __builtin_FUNCTION());

// The GPU's clock has its own origin, and runs slightly fast.
int64_t gpuTime(int64_t hostTime);
// Releases the lock meanwhile.
void waitUntil(int64_t time);
// The same, until the host sees that work has ended.
inline void waitForEnd(int64_t end) { waitUntil(end + kEndLatency); }

// Stores the GPU's time. Where the host can look, that happens once `time` has come.
void storeStamp(uint64_t* word, int64_t time);
void storeDueStamps();
// What the library's kernels for graphs take, and do.
struct GraphKernelArguments {
  uint64_t* word;
  uint64_t number;
  uint64_t* counter;
  uint64_t* destination;
  uint64_t* mirror;
};
void runGraphKernel(const std::string& name, const GraphKernelArguments& given, int64_t time);
// Does the slow part of storeStamp, for a launch that has yet to read the clock.
void expectStamps();

CUctx_st& currentContext();
CUctx_st& liveContext(CUcontext handle);

CUstream createStream(CUctx_st& context, unsigned flags, int priority = 0);
CUstream_st& streamOf(CUstream handle);
// When the streams that the legacy stream's rules put before this one have finished.
int64_t implicitlyReady(const CUstream_st& stream);
// When a stream has finished all that its next operation must wait for.
int64_t readyTime(const CUstream_st& stream);
// Adds a node to the stream's capture, if it has one.
bool capture(CUstream handle, const CUgraphNode_st& node);
// Fails, and ends the capture, if work on this stream would be ordered with a capturing one.
void checkImplicitCapture(const CUstream_st& stream);
// For the calls that end a global-mode capture, unless this thread is in relaxed mode.
void checkCaptureSafe();

struct Submission {
  bool isProgrammatic = false;
  int64_t notBefore = 0;
  // Of a copy from the host to the device.
  size_t uploadBytes = 0;
  bool isDownload = false;
};

// All zero for work that was captured.
struct Times {
  int64_t handedOver = 0;
  int64_t start = 0;
  int64_t end = 0;
};

// Runs a node on a stream, or captures it. Releases the lock while the stream's queue is full.
Times submit(CUstream handle, const CUgraphNode_st& node, const Submission& how = {});
// Holds a stream, and its hardware queue, until that time.
void submitWait(CUstream handle, int64_t time);
// Runs a node that has been handed over, once there is room for it.
Times runNode(const CUgraphNode_st& node, CUstream_st& stream, int64_t earliest,
              int64_t predecessorEnd = 0);
// Gives a node its effect now, and returns one that only takes its time. Otherwise the host would
// still be moving bytes in the call when the work is said to have started.
CUgraphNode_st doneAhead(CUstream handle, const CUgraphNode_st& node);
void logOperation(const CUgraphNode_st& node, CUstream_st& stream, const Times& times);
void logLateStamp(int64_t time);
void logReturn();

// Makes an event finish at `time`, which the host sees at `seen`.
void setEvent(CUevent_st& event, int64_t time, int64_t seen);

inline int64_t takeNoTime(int64_t start) { return start; }
CUgraphNode_st kernelNode(const CUDA_KERNEL_NODE_PARAMS& params);
CUgraphNode_st copyNode(const CUDA_MEMCPY3D& params);
CUgraphNode_st batchNode(const CUgraphNodeParams& params);
CUgraphNode_st fillNode(const CUDA_MEMSET_NODE_PARAMS& params);
CUgraphNode_st recordNode(CUevent event);
CUgraphNode_st hostNode(CUhostFn function, void* argument);
CUgraphNode_st nodeFor(const CUgraphNodeParams& params);

CUgraphNode addNode(CUgraph graph, CUgraphNode_st node, std::span<const CUgraphNode> after);
// Gives a node the work of another of its type.
void assign(CUgraphNode_st& node, const CUgraphNode_st& work);
CUgraph cloneGraph(CUgraph original);
void destroyGraph(CUgraph graph);
bool isClonable(const CUgraph_st& graph);
// Its child graph, or its bodies.
std::vector<CUgraph> graphsInside(const CUgraphNode_st& node);

// What cuLaunchKernel does, at an address that is not exported.
decltype(cuLaunchKernel) launchKernel;

// In the current context.
CUdeviceptr allocate(size_t size, CUmemorytype type, bool managed = false);
// Null for pageable memory.
const std::pair<const CUdeviceptr, Allocation>* allocationAt(CUdeviceptr address);

}  // namespace sim
