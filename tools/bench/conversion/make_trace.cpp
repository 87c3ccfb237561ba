// Writes a trace shaped like a training job's, with the recorder's own writer.
// Usage: tracecup_make_trace FILE RECORDS
#include <cstdio>
#include <random>
#include <stdexcept>
#include <string>
#include <vector>

#include "trace/output/file.h"
#include "trace/writer.h"

namespace {

using namespace tracecup::trace;

constexpr size_t kKernelNames = 200;
constexpr uint64_t kThread = 1000;

class Job {
 public:
  Job(const RunSettings& run, uint64_t records)
      : writer_(thisProcess(), run.id), left_(records), host_(run.began) {
    for (size_t index = 0; index < kKernelNames; ++index) {
      const std::string functor = "Functor" + std::to_string(index);
      const std::string type = "at::native::" + functor + "<float>, std::array<char*, 3ul>";
      names_.push_back("void at::native::vectorized_elementwise_kernel<4, " + type + " >(int, ");
      names_.back().append(type).append(")");
      symbols_.push_back("_ZN2at6native29vectorized_elementwise_kernelILi4ENS0_" + functor +
                         "IfEESt5arrayIPcLm3EEEEviT0_T1_");
    }
  }

  // A copy, 100 layers of 10 kernels with a range around each, and a wait.
  std::string step() {
    Event copy{Category::kCopy, "HtoD (pinned to device)"};
    copy.direction = CopyDirection::kHostToDevice;
    copy.sourceMemory = MemoryKind::kPinned;
    copy.destinationMemory = MemoryKind::kDevice;
    copy.numbers.set(Number::kBytes, 1U << 20U);
    submit("cudaMemcpyAsync", copy);
    for (int layer = 0; layer < 100; ++layer) {
      const std::string name = "layer " + std::to_string(layer);
      Event range{Category::kNvtx, name, ++host_};
      for (int each = 0; each < 10; ++each) launch();
      range.end = ++host_;
      range.numbers.set(Number::kThread, kThread);
      range.style = RangeStyle::kPushPop;
      add(range);
    }
    Event wait = call("cudaDeviceSynchronize");
    wait.end = host_ = std::max({host_, streams_[0], streams_[1]});
    wait.wait = WaitKind::kContext;
    add(wait);
    return writer_.take();
  }

  bool isDone() const { return left_ == 0; }

 private:
  void add(const Event& event) {
    if (isDone()) return;
    --left_;
    writer_.add(event);
  }

  Event call(std::string_view name) {
    Event event{Category::kRuntime, name, host_ + 1000 + random_() % 4000};
    event.end = host_ = event.start + 3000 + random_() % 2000;
    event.numbers.set(Number::kThread, kThread);
    event.numbers.set(Number::kCorrelation, ++correlation_);
    event.numbers.set(Number::kResult, 0);
    return event;
  }

  void submit(std::string_view function, Event& work) {
    Event submission = call(function);
    submission.submitsWork = true;
    add(submission);
    const size_t stream = random_() % streams_.size();
    work.start = std::max(host_, streams_[stream]) + 1000;
    work.end = streams_[stream] = work.start + 1000 + random_() % 8000;
    work.numbers.set(Number::kCorrelation, correlation_);
    work.numbers.set(Number::kDevice, 0);
    work.numbers.set(Number::kContext, 1);
    work.numbers.set(Number::kStream, 7 + stream);
    add(work);
  }

  void launch() {
    const size_t index = random_() % kKernelNames;
    Event kernel{Category::kKernel, names_[index]};
    kernel.symbol = symbols_[index];
    kernel.grid = {static_cast<int32_t>(1 + index * 8), 1, 1};
    kernel.block = {128, 1, 1};
    kernel.numbers.set(Number::kRegisters, 32);
    kernel.numbers.set(Number::kSharedBytes, 0);
    submit("cudaLaunchKernel", kernel);
  }

  Writer writer_;
  uint64_t left_;
  uint64_t host_;
  std::array<uint64_t, 2> streams_{};
  uint64_t correlation_ = 0;
  std::minstd_rand random_;
  std::vector<std::string> names_;
  std::vector<std::string> symbols_;
};

}  // namespace

int main(int argc, char** argv) try {
  if (argc != 3) throw std::runtime_error("usage: tracecup_make_trace FILE RECORDS");
  const RunSettings run = RunSettings::begin(argv[1]);
  claimFile(argv[1], run);
  for (Job job(run, std::stoull(argv[2])); !job.isDone();)
    appendChunks(argv[1], run.id, job.step());
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
