#include "programs/differential/runner.h"

#include <algorithm>

#include "bench/native/harness.h"
#include "programs/differential/clock_sample.h"
#include "programs/differential/text.h"

namespace tracecup::differential {
namespace {

using bench::check;
using bench::timestamp;

// Long enough for a library's thread to have gone to sleep.
constexpr uint64_t kColdPause = 1'000'000;
// For the last launches to reach the GPU before the gate opens.
constexpr uint64_t kSettling = 50'000;

template <typename T>
T* allocate(cudaError_t (*function)(void**, size_t), size_t bytes = sizeof(T)) {
  void* memory = nullptr;
  check(function(&memory, bytes));
  return static_cast<T*>(memory);
}

uint64_t waitUntil(uint64_t due) {
  uint64_t time = timestamp();
  while (time < due) time = timestamp();
  return time;
}

Device prepareDevice() {
  cudaDeviceProp properties{};
  check(cudaGetDeviceProperties(&properties, 0));
  const int sharedBytes = static_cast<int>(properties.sharedMemPerBlockOptin);
  check(cudaFuncSetAttribute(lightKernel(), cudaFuncAttributeMaxDynamicSharedMemorySize,
                             sharedBytes));
  int heavyBlocks = 0;
  check(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&heavyBlocks, kernelWithManyRegisters(),
                                                      kHeavyThreads, 0));
  if (heavyBlocks * static_cast<int>(kHeavyThreads) >= properties.maxThreadsPerMultiProcessor)
    throw std::runtime_error("registers do not limit the kernel that should fill them");
  return {static_cast<uint32_t>(properties.multiProcessorCount),
          static_cast<uint32_t>(properties.maxThreadsPerMultiProcessor),
          static_cast<uint32_t>(sharedBytes), static_cast<uint32_t>(heavyBlocks),
          properties.major >= 9};
}

}  // namespace

const void* functionOf(const Operation& kernel) {
  return kernel.kind == Kind::kFillRegisters ? kernelWithManyRegisters() : lightKernel();
}

CUpti_ActivityKind recordKindOf(Kind kind) {
  if (isKernel(kind)) return CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL;
  return kind == Kind::kMemset ? CUPTI_ACTIVITY_KIND_MEMSET : CUPTI_ACTIVITY_KIND_MEMCPY;
}

void Runner::startRecords() { bench::startRecords(bench::Records::kKeep); }

void Runner::stopRecords() {
  bench::stopRecords();
  bench::takeWork();
}

void Runner::addRecords(const Program& program, uint64_t origin, Run& run) {
  const std::vector<bench::Work> work = bench::takeWork();
  const size_t expected = program.operations.size() + 2 * kRecordsAround;
  if (work.size() != expected) {
    run.mismatch = text("%zu records of %zu", work.size(), expected);
    return;
  }
  for (size_t i = 0; i < program.operations.size(); ++i) {
    const bench::Work& record = work[kRecordsAround + i];
    if (record.kind != recordKindOf(program.operations[i].kind) || record.start == 0 ||
        record.end < record.start)
      run.mismatch = text("#%zu has a record of another kind, or no valid times", i);
    run.operations[i].shown = {since(origin, record.start), since(origin, record.end)};
    run.operations[i].bound = record.bound;
  }
}

Runner::Runner()
    : device_(prepareDevice()),
      board_(allocate<Board>(cudaMalloc)),
      boardOnHost_(allocate<Board>(cudaMallocHost)),
      pings_(allocate<Pings>(cudaMallocHost)),
      gate_(allocate<uint32_t>(cudaMallocHost)),
      onDevice_(allocate<char>(cudaMalloc, 2 * kLargestTransfer)),
      pinned_(allocate<char>(cudaMallocHost, 2 * kLargestTransfer)) {
  std::array<int, 2> priorities{};
  check(cudaDeviceGetStreamPriorityRange(priorities.data(), &priorities[1]));
  for (const size_t sort : {0, 1}) {
    for (cudaStream_t& stream : streams_[sort])
      check(cudaStreamCreateWithPriority(&stream, cudaStreamNonBlocking, priorities[sort]));
    for (cudaEvent_t& event : events_[sort])
      check(cudaEventCreateWithFlags(&event, sort == 0 ? cudaEventDisableTiming : 0));
  }
  // The first use of a kernel, ours or the driver's, may wait for the GPU to be idle.
  cudaStream_t stream = streams_[0][0];
  for (const Kind kind : {Kind::kPlain, Kind::kFillRegisters}) launch({.kind = kind}, 0, stream);
  for (const Kind kind : {Kind::kUpload, Kind::kDownload, Kind::kDeviceCopy, Kind::kMemset}) {
    for (size_t bytes = 260; bytes < kLargestTransfer; bytes *= 4)
      transfer({.kind = kind, .bytes = bytes}, stream);
  }
  check(cudaDeviceSynchronize());
}

cudaStream_t Runner::streamOf(const Program& program, size_t index) const {
  return streams_[program.urgent[index] ? 1 : 0][index];
}

void Runner::clearBoard(cudaStream_t stream) {
  check(cudaMemsetAsync(board_, 0, sizeof(Board), stream));
}

Task Runner::taskOf(const Operation& kernel, size_t index) const {
  return {.board = board_,
          .index = index,
          .triggers = kernel.triggers,
          .gate = kernel.kind == Kind::kGate ? gate_ : nullptr,
          .meeting = kernel.meeting,
          .quorum = kernel.quorum,
          .nanoseconds = kernel.nanoseconds,
          .depends = kernel.kind == Kind::kDependent};
}

void Runner::launch(const Operation& kernel, size_t index, cudaStream_t stream) {
  Task task = taskOf(kernel, index);
  cudaLaunchAttribute attribute{};
  cudaLaunchConfig_t config{kernel.blocks, kernel.threads, kernel.sharedBytes, stream, &attribute};
  if (kernel.kind == Kind::kCluster) {
    attribute.id = cudaLaunchAttributeClusterDimension;
    attribute.val.clusterDim = {kernel.clusterSize, 1, 1};
    config.numAttrs = 1;
  } else if (task.depends) {
    attribute.id = cudaLaunchAttributeProgrammaticStreamSerialization;
    attribute.val.programmaticStreamSerializationAllowed = 1;
    config.numAttrs = 1;
  }
  const void* function = functionOf(kernel);
  void* argument = &task;
  check(config.numAttrs != 0 ? cudaLaunchKernelExC(&config, function, &argument)
                             : cudaLaunchKernel(function, config.gridDim, config.blockDim,
                                                &argument, config.dynamicSmemBytes, stream));
}

std::pair<void*, const void*> Runner::targetAndSource(const Operation& transfer) {
  if (transfer.kind == Kind::kMemset) return {onDevice_, nullptr};
  if (transfer.isPageable) pageable_.resize(2 * kLargestTransfer);
  char* onHost = transfer.isPageable ? pageable_.data() : pinned_;
  const char* from = transfer.kind == Kind::kUpload ? onHost : onDevice_;
  char* to = transfer.kind == Kind::kDownload ? onHost : onDevice_;
  return {to + kLargestTransfer, from};
}

void Runner::transfer(const Operation& operation, cudaStream_t stream) {
  const auto [to, from] = targetAndSource(operation);
  check(from == nullptr ? cudaMemsetAsync(to, 1, operation.bytes, stream)
                        : cudaMemcpyAsync(to, from, operation.bytes, cudaMemcpyDefault, stream));
}

void Runner::submit(const Program& program, size_t index) {
  const Operation& operation = program.operations[index];
  cudaStream_t stream = streamOf(program, operation.stream);
  const auto& events = events_[program.usesTimingEvents ? 1 : 0];
  if (operation.awaited) check(cudaStreamWaitEvent(stream, events[*operation.awaited], 0));
  isKernel(operation.kind) ? launch(operation, index, stream) : transfer(operation, stream);
  if (operation.isAwaited) check(cudaEventRecord(events[index], stream));
}

Run Runner::run(const Program& program, bool isTraced) {
  Run run;
  run.operations.resize(program.operations.size());
  cudaStream_t first = streamOf(program, 0);
  *gate_ = 0;
  clearBoard(first);
  const ClockSample before = sampleClocks(first, pings_);

  const uint64_t origin = waitUntil(timestamp() + (program.startsCold ? kColdPause : 0));
  for (size_t i = 0; i < program.operations.size(); ++i) {
    const uint64_t start = waitUntil(origin + program.operations[i].due);
    submit(program, i);
    run.operations[i].call = {since(origin, start), since(origin, timestamp())};
  }
  if (program.pace == Pace::kQueued) {
    run.release = since(origin, waitUntil(timestamp() + kSettling));
    openGate();
  }
  check(cudaDeviceSynchronize());
  run.finish = since(origin, timestamp());

  const ClockSample after = sampleClocks(first, pings_);
  check(cudaMemcpyAsync(boardOnHost_, board_, sizeof(Board), cudaMemcpyDeviceToHost, first));
  check(cudaStreamSynchronize(first));
  run.timedOut = boardOnHost_->timedOut != 0;
  run.tick = before.tick;
  run.slack = std::max(before.slack, after.slack) + run.tick;
  for (size_t i = 0; i < program.operations.size(); ++i) {
    const bool ran = boardOnHost_->ends[i] != 0;
    if (ran != timesItself(program.operations[i]))
      throw std::runtime_error(text("#%zu %s", i, ran ? "ran, though disabled" : "did not run"));
    if (!ran) continue;
    run.operations[i].own = {hostTimeOf(~boardOnHost_->invertedStarts[i], before, after, origin),
                             hostTimeOf(boardOnHost_->ends[i], before, after, origin)};
  }
  if (isTraced) addRecords(program, origin, run);
  return run;
}

}  // namespace tracecup::differential
