// Runs programs on the GPU.
#pragma once

#include <cuda_runtime_api.h>

#include <array>
#include <utility>

#include "bench/native/client.h"
#include "programs/differential/kernels.h"
#include "programs/differential/program.h"

namespace tracecup::differential {

// In nanoseconds since the program's start, by the records' clock.
struct Interval {
  double length() const { return end - start; }

  double start = 0;
  double end = 0;
};

struct Observed {
  Interval call;
  // A kernel's earliest block start and latest block end.
  Interval own;
  Interval shown;
  TracecupErrorBound bound{};
};

struct Run {
  bool timedOut = false;
  // When the gate opened, or zero. The time to finish counts from then.
  double release = 0;
  double finish = 0;
  // How far the kernels' own times may be off, and their lengths.
  double slack = 0;
  double tick = 0;
  // What was wrong with the set of records, if anything.
  std::string mismatch;
  std::vector<Observed> operations;
};

// The board's memset and a clock sample come before the program, and a clock sample and the board's
// copy after it.
inline constexpr size_t kRecordsAround = 2;

const void* functionOf(const Operation& kernel);
CUpti_ActivityKind recordKindOf(Kind kind);

class Runner {
 public:
  Runner();
  virtual ~Runner() = default;

  const Device& device() const { return device_; }

  virtual void startRecords();
  virtual void stopRecords();
  virtual Run run(const Program& program, bool isTraced);

  Task taskOf(const Operation& kernel, size_t index) const;
  // For a memset, the second is null.
  std::pair<void*, const void*> targetAndSource(const Operation& transfer);

 protected:
  virtual void submit(const Program& program, size_t index);
  virtual void addRecords(const Program& program, uint64_t origin, Run& run);

  cudaStream_t streamOf(const Program& program, size_t index) const;
  void launch(const Operation& kernel, size_t index, cudaStream_t stream);
  void clearBoard(cudaStream_t stream);
  void openGate() { *gate_ = 1; }

 private:
  void transfer(const Operation& operation, cudaStream_t stream);

  Device device_;
  // Ordinary and urgent streams; plain and timing events.
  std::array<std::array<cudaStream_t, kMostStreams>, 2> streams_{};
  std::array<std::array<cudaEvent_t, kMostOperations>, 2> events_{};
  Board* board_ = nullptr;
  Board* boardOnHost_ = nullptr;
  Pings* pings_ = nullptr;
  volatile uint32_t* gate_ = nullptr;
  char* onDevice_ = nullptr;
  char* pinned_ = nullptr;
  std::vector<char> pageable_;
};

}  // namespace tracecup::differential
