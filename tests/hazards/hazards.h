// Tests of the suite AnyDriver also run on a GPU, at a larger size. Those of the suite Simulated
// need the simulated driver's controls.
#pragma once

#include <atomic>
#include <thread>

#include "support/fixture.h"

inline constexpr auto kKernels = CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL;
inline constexpr uint64_t kSecond = 1000 * kMillisecond;
inline constexpr int64_t kMebibyte = 1 << 20;

bool isSimulated();
inline uint64_t sizeFor(uint64_t simulated, uint64_t real) {
  return isSimulated() ? simulated : real;
}

// What malloc has given out and not had back.
int64_t heapBytes();
int64_t residentBytes();
int64_t usedDeviceBytes();

// Runs body(index) on each of `count` threads, and waits for them.
void onThreads(size_t count, const std::function<void(size_t)>& body);

// Threads that repeat step(index) for as long as this lives. Each has done so once on return.
class Crowd {
 public:
  Crowd(size_t count, const std::function<void(size_t)>& step);
  ~Crowd();
  Crowd(const Crowd&) = delete;
  Crowd& operator=(const Crowd&) = delete;

 private:
  std::atomic<bool> stop_ = false;
  std::atomic<size_t> started_ = 0;
  std::vector<std::thread> threads_;
};

// Runs `body` in a forked child, and returns its status as a shell would. A child that hangs is
// killed, and one that fails an expectation gives 1.
int inChild(const std::function<void()>& body);

// A stream, and a number on the device that each of its kernels adds 1 to.
class Counter {
 public:
  explicit Counter(const support::Workspace& gpu, unsigned flags = CU_STREAM_NON_BLOCKING);

  // The size of the block tells one kernel's record from another's.
  CUresult add(unsigned block = 1) const { return addOn(stream, block); }
  CUresult addOn(CUstream other, unsigned block = 1) const;
  // Captures a chain of `nodes` kernels.
  CUgraphExec graph(size_t nodes, unsigned block = 1) const;
  // Waits for the stream.
  uint32_t value() const;

  CUstream stream = nullptr;

 private:
  CUfunction kernel_;
  CUdeviceptr number_ = 0;
};

// Buffer callbacks that keep nothing. A buffer is unmapped as it comes back, so to touch it later
// or to return it twice is a crash.
class Sink {
 public:
  using Visit = std::function<void(const CUpti_Activity&)>;

  explicit Sink(Visit visit, size_t bufferSize = kMebibyte);
  ~Sink();
  Sink(const Sink&) = delete;
  Sink& operator=(const Sink&) = delete;

  // Registers the callbacks, which Finalize forgets, and enables the kinds.
  static void start(std::initializer_list<CUpti_ActivityKind> kinds);
  int buffersOut() const { return buffersOut_; }

 private:
  static void request(uint8_t** buffer, size_t* size, size_t* mostRecords);
  static void complete(CUcontext context, uint32_t stream, uint8_t* buffer, size_t size,
                       size_t validSize);

  static inline std::atomic<Sink*> current = nullptr;
  Visit visit_;
  size_t bufferSize_;
  std::atomic<int> buffersOut_ = 0;
};

template <typename Record>
const Record& as(const CUpti_Activity& record) {
  return reinterpret_cast<const Record&>(record);
}

inline bool isTimed(const Kernel& kernel) { return 0 < kernel.start && kernel.start < kernel.end; }
