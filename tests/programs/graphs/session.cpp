#include "programs/graphs/session.h"

#include <algorithm>
#include <iomanip>
#include <iostream>
#include <sstream>
#include <utility>

#include "programs/graphs/profile.h"

namespace tracecup::graphs {
namespace {

template <typename T>
T* allocate(cudaError_t (*function)(void**, size_t), size_t bytes = sizeof(T)) {
  void* memory = nullptr;
  check(function(&memory, bytes));
  return static_cast<T*>(memory);
}

template <typename Items, typename Print>
void printList(std::ostream& out, const Items& items, Print print) {
  const char* separator = "";
  out << '[';
  for (const auto& item : items) {
    out << std::exchange(separator, ",");
    print(item);
  }
  out << ']';
}

void printTally(std::ostream& out, uint32_t tag, const Tally& tally) {
  std::vector<Span> spans(std::min(tally.turns, kMostTurns));
  check(cudaMemcpy(spans.data(), gpu().log->spans[tag], spans.size() * sizeof(Span),
                   cudaMemcpyDeviceToHost));
  out << '[' << tag << ',' << tally.blocks << ',' << tally.total << ',';
  printList(out, spans,
            [&](const Span& span) { out << '[' << ~span.invertedStart << ',' << span.end << ']'; });
  out << ']';
}

void printLog(std::ostream& out) {
  Summary summary{};
  check(cudaMemcpy(&summary, &gpu().log->summary, sizeof summary, cudaMemcpyDeviceToHost));
  std::vector<uint32_t> tags;
  for (uint32_t tag = 0; tag < kTags; ++tag)
    if (summary.tallies[tag].blocks != 0) tags.push_back(tag);
  out << R"("timed_out":)" << summary.timedOut << R"(,"sms":)"
      << std::ranges::count(summary.usedSms, 1) << R"(,"kernels":)";
  printList(out, tags, [&](uint32_t tag) { printTally(out, tag, summary.tallies[tag]); });
}

const char* kindOf(const Record& record) {
  if (record.kind == CUPTI_ACTIVITY_KIND_MEMCPY) return "copy";
  if (record.kind == CUPTI_ACTIVITY_KIND_MEMSET) return "memset";
  return record.isWhole ? "whole" : "kernel";
}

void printRecord(std::ostream& out, const Record& record) {
  out << '[' << std::quoted(kindOf(record)) << ',' << record.bytes << ',' << record.blocks << ','
      << record.nodeId << ',' << record.correlationId << ',' << record.start << ',' << record.end
      << ',' << record.bound.nanoseconds << ',' << record.bound.doubt << ']';
}

}  // namespace

Gpu::Gpu()
    : log(allocate<Log>(cudaMalloc)),
      gate(allocate<Gate>(cudaMallocHost)),
      source(allocate<char>(cudaMalloc, kScratchBytes)),
      target(allocate<char>(cudaMalloc, kScratchBytes)),
      pinned(allocate<char>(cudaMallocHost, kScratchBytes)) {
  check(cudaGetDeviceProperties(&properties, 0));
  for (cudaStream_t* each : {&stream, &side})
    check(cudaStreamCreateWithFlags(each, cudaStreamNonBlocking));
  check(cudaMemset(log, 0, sizeof(Log)));
  check(cudaFuncSetAttribute(probeKernel(), cudaFuncAttributeMaxDynamicSharedMemorySize,
                             static_cast<int>(properties.sharedMemPerBlockOptin)));
  // Otherwise a small block keeps a large one from its SM, which must be idle to be rearranged.
  check(cudaFuncSetAttribute(probeKernel(), cudaFuncAttributePreferredSharedMemoryCarveout,
                             cudaSharedmemCarveoutMaxShared));
  check(cudaDeviceSynchronize());
}

const Gpu& gpu() {
  static const Gpu shared;
  return shared;
}

Session::Session(Mode mode) : mode_(mode) {
  if (mode == Mode::kTraced) start();
}

void Session::start() {
  if (mode_ >= Mode::kTraced && !std::exchange(isProfiling_, true)) startProfile();
}

void Session::stop() {
  if (std::exchange(isProfiling_, false)) stopProfile();
}

void Session::observe(const std::string& label, const std::function<void()>& work) const {
  const bool hasProfiles = mode_ >= Mode::kTraced;
  const auto settle = [&] {
    check(cudaDeviceSynchronize());
    return hasProfiles ? takeRecords() : std::vector<Record>();
  };
  settle();
  check(cudaMemset(gpu().log, 0, sizeof(Log)));
  settle();
  work();
  const std::vector<Record> records = settle();

  std::ostringstream out;
  out << R"({"label":)" << std::quoted(label) << ',';
  printLog(out);
  out << R"(,"records":)";
  printList(out, records, [&](const Record& record) { printRecord(out, record); });
  out << R"(,"diagnostics":)";
  printList(out, takeDiagnostics(), [&](std::string each) {
    std::ranges::replace(each, '\n', ' ');
    out << std::quoted(each);
  });
  std::cout << out.str() << "}\n" << std::flush;
}

void Session::measure(const std::string& label, cudaGraphExec_t executable, int launches) {
  start();
  observe(label, [&] { launch(executable, launches); });
}

void note(const std::string& label, const std::string& value) {
  std::cout << R"({"label":)" << std::quoted(label) << R"(,"note":)" << std::quoted(value) << "}\n"
            << std::flush;
}

bool note(const std::string& label, cudaError_t result) {
  note(label, cudaGetErrorName(result));
  cudaGetLastError();
  return result == cudaSuccess;
}

void launch(cudaGraphExec_t executable, int times) {
  for (int i = 0; i < times; ++i) check(cudaGraphLaunch(executable, gpu().stream));
}

void launchAndWait(cudaGraphExec_t executable) {
  launch(executable);
  check(cudaDeviceSynchronize());
}

}  // namespace tracecup::graphs
