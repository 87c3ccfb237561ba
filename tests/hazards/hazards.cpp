#include "hazards.h"

#include <dlfcn.h>
#include <malloc.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <fstream>

using support::check;

bool isSimulated() { return dlsym(RTLD_DEFAULT, "simFail") != nullptr; }

int64_t heapBytes() {
  const struct mallinfo2 heap = mallinfo2();
  return static_cast<int64_t>(heap.uordblks + heap.hblkhd);
}

int64_t residentBytes() {
  // Each thread's arena would keep the most that it has ever held.
  malloc_trim(0);
  int64_t mapped = 0;
  int64_t resident = 0;
  std::ifstream("/proc/self/statm") >> mapped >> resident;
  return resident * getpagesize();
}

int64_t usedDeviceBytes() {
  size_t unused = 0;
  size_t total = 0;
  check(cuMemGetInfo(&unused, &total));
  return static_cast<int64_t>(total - unused);
}

void onThreads(size_t count, const std::function<void(size_t)>& body) {
  std::vector<std::thread> threads;
  while (threads.size() < count) threads.emplace_back(body, threads.size());
  for (std::thread& thread : threads) thread.join();
}

Crowd::Crowd(size_t count, const std::function<void(size_t)>& step) {
  for (size_t index = 0; index < count; ++index) {
    threads_.emplace_back([this, step, index] {
      step(index);
      for (++started_; !stop_; std::this_thread::yield()) step(index);
    });
  }
  while (started_ < count) std::this_thread::yield();
}

Crowd::~Crowd() {
  stop_ = true;
  for (std::thread& thread : threads_) thread.join();
}

int inChild(const std::function<void()>& body) {
  constexpr unsigned kSecondsAllowed = 40;
  std::fflush(stdout);
  const pid_t child = fork();
  if (child == 0) {
    alarm(kSecondsAllowed);
    const testing::TestResult& result =
        *testing::UnitTest::GetInstance()->current_test_info()->result();
    const int earlierFailures = result.total_part_count();
    try {
      body();
    } catch (const std::exception& error) {
      ADD_FAILURE() << error.what();
    }
    std::fflush(stdout);
    _exit(result.total_part_count() > earlierFailures ? 1 : 0);
  }
  int status = 0;
  EXPECT_EQ(waitpid(child, &status, 0), child);
  return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}

Counter::Counter(const support::Workspace& gpu, unsigned flags) : kernel_(gpu.incrementKernel) {
  check(cuStreamCreate(&stream, flags));
  check(cuMemAlloc(&number_, sizeof(uint32_t)));
  check(cuMemsetD32Async(number_, 0, 1, stream));
  check(cuStreamSynchronize(stream));
}

CUresult Counter::addOn(CUstream other, unsigned block) const {
  CUdeviceptr number = number_;
  uint32_t count = 1;
  std::array<void*, 2> arguments{&number, &count};
  return cuLaunchKernel(kernel_, 1, 1, 1, block, 1, 1, 0, other, arguments.data(), nullptr);
}

CUgraphExec Counter::graph(size_t nodes, unsigned block) const {
  CUgraph captured = nullptr;
  CUgraphExec executable = nullptr;
  check(cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_THREAD_LOCAL));
  for (size_t node = 0; node < nodes; ++node) check(add(block));
  check(cuStreamEndCapture(stream, &captured));
  check(cuGraphInstantiateWithFlags(&executable, captured, 0));
  check(cuGraphDestroy(captured));
  return executable;
}

uint32_t Counter::value() const {
  uint32_t value = 0;
  check(cuMemcpyDtoHAsync(&value, number_, sizeof value, stream));
  check(cuStreamSynchronize(stream));
  return value;
}

Sink::Sink(Visit visit, size_t bufferSize) : visit_(std::move(visit)), bufferSize_(bufferSize) {
  current = this;
}

Sink::~Sink() {
  EXPECT_OK(cuptiFinalize());
  EXPECT_EQ(buffersOut_, 0);
}

void Sink::start(std::initializer_list<CUpti_ActivityKind> kinds) {
  EXPECT_OK(cuptiActivityRegisterCallbacks(request, complete));
  Inbox::enable(kinds);
}

void Sink::request(uint8_t** buffer, size_t* size, size_t* mostRecords) {
  Sink& sink = *current;
  ++sink.buffersOut_;
  *size = sink.bufferSize_;
  *mostRecords = 0;
  *buffer = static_cast<uint8_t*>(
      mmap(nullptr, *size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
}

void Sink::complete(CUcontext /*context*/, uint32_t /*stream*/, uint8_t* buffer, size_t size,
                    size_t validSize) {
  Sink& sink = *current;
  CUpti_Activity* record = nullptr;
  while (cuptiActivityGetNextRecord(buffer, validSize, &record) == CUPTI_SUCCESS)
    sink.visit_(*record);
  *buffer = 0;  // An empty one must still be mapped, too.
  munmap(buffer, size);
  --sink.buffersOut_;
}
