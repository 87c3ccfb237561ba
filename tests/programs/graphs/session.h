// Runs a situation's launches, and prints what the kernels and the library say of them.
#pragma once

#include <functional>
#include <map>
#include <string>

#include "bench/native/harness.h"
#include "programs/graphs/probe.h"

namespace tracecup::graphs {

using bench::check;

enum class Mode {
  kBare,    // No library.
  kLoaded,  // Nothing is ever enabled.
  kTraced,  // A profile starts with each situation.
  kLate,    // It starts when the situation asks, which is after the instantiation.
};

// What the situations share.
struct Gpu {
  Gpu();

  cudaDeviceProp properties{};
  cudaStream_t stream = nullptr;
  cudaStream_t side = nullptr;
  Log* log = nullptr;
  Gate* gate = nullptr;
  // Each has kScratchBytes.
  char* source = nullptr;
  char* target = nullptr;
  char* pinned = nullptr;
};
inline constexpr size_t kScratchBytes = 1 << 16;

const Gpu& gpu();

class Session {
 public:
  explicit Session(Mode mode);

  // These do nothing in a mode without profiles, or if it is so already.
  void start();
  void stop();

  // Each prints a line of JSON. The last starts a profile first.
  void observe(const std::string& label, const std::function<void()>& work) const;
  void measure(const std::string& label, cudaGraphExec_t executable, int launches = 1);

 private:
  Mode mode_;
  bool isProfiling_ = false;
};

// Each prints a line of JSON. An error is also cleared.
void note(const std::string& label, const std::string& value);
bool note(const std::string& label, cudaError_t result);

void launch(cudaGraphExec_t executable, int times = 1);
void launchAndWait(cudaGraphExec_t executable);

using Situations = std::map<std::string, std::function<void(Session&)>>;

void addAbilities(Situations& situations);
void addKinds(Situations& situations);
void addPressures(Situations& situations);
void addSchedules(Situations& situations);

}  // namespace tracecup::graphs
