// The one CUPTI client that both libraries are measured with. It loads its library itself, so that
// a process can first be measured without any.
#pragma once

#include <cupti.h>
#include <tracecup/tracecup.h>

#include <array>
#include <string>
#include <vector>

namespace tracecup::bench {

// A kernel, copy or memset.
struct Work {
  double duration() const { return static_cast<double>(end - start); }

  uint64_t start = 0;
  uint64_t end = 0;
  uint32_t correlationId = 0;
  uint64_t callStart = 0;
  CUpti_ActivityKind kind = CUPTI_ACTIVITY_KIND_INVALID;
  const char* kernelName = nullptr;
  // Zero from a library that states none.
  TracecupErrorBound bound{};
  // Of a kernel.
  std::array<int32_t, 3> grid{};
  int32_t threadsInBlock = 0;
};

// Throws if the library or the function is missing.
void* findFunction(const std::string& library, const char* name);

// The second also reports which library it is.
void openLibrary(const std::string& path);
void loadLibrary(const std::string& path);
bool isTracecup();

// By the records' clock.
uint64_t timestamp();

enum class Records { kCount, kKeep };

// Of API calls, kernels, copies and memsets.
void startRecords(Records use);
void stopRecords();

// For every call of the domain, at its entry and its exit. The second returns how many came.
void startCallbacks(CUpti_CallbackDomain domain);
size_t stopCallbacks();

struct Counts {
  size_t calls = 0;
  size_t work = 0;
  size_t dropped = 0;
};

// Each flushes, and gives what has come since the last time.
Counts takeCounts();
// In the order of submission. The second throws unless there are as many as expected.
std::vector<Work> takeWork();
std::vector<Work> takeWork(size_t expected);

}  // namespace tracecup::bench
