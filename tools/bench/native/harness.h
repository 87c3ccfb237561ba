// What every measure needs: checks, a stopwatch, and a way to report samples.
#pragma once

#include <sched.h>

#include <chrono>
#include <stdexcept>
#include <string>
#include <vector>

namespace tracecup::bench {

using Samples = std::vector<double>;

template <typename Result>
void check(Result result, int line = __builtin_LINE(), const char* file = __builtin_FILE()) {
  if (result == 0) return;
  throw std::runtime_error(std::string(file) + ":" + std::to_string(line) +
                           ": a call failed with " + std::to_string(result));
}

template <typename Work>
double nanosecondsOf(Work work) {
  const auto start = std::chrono::steady_clock::now();
  work();
  return std::chrono::duration<double, std::nano>(std::chrono::steady_clock::now() - start).count();
}

double median(Samples samples);
// For costs that never vary: whatever else the machine does only makes some samples longer.
double lowestDecile(Samples samples);
double mean(const Samples& samples);

// Prints one line of JSON. Times are in nanoseconds, and sizes in bytes.
void report(const std::string& name, const Samples& samples);

// A call costs more on some cores than on others, so every measurement runs on the same one. The
// libraries start their threads outside this scope, and those stay free.
class OnOneCore {
 public:
  static int core();

  OnOneCore();
  ~OnOneCore();
  OnOneCore(const OnOneCore&) = delete;
  OnOneCore& operator=(const OnOneCore&) = delete;

 private:
  cpu_set_t all_{};
};

// Makes the first device's primary context current in this thread.
void startDriver();

// Each takes the path of a libcupti.
void measureCalls(const std::string& library);
void measureCheckpoint(const std::string& library);
void measureCopies(const std::string& library);
void measureDurations(const std::string& library);
void measureFootprint(const std::string& library);
void measureGraphCopies(const std::string& library);
void measureGraphDormant(const std::string& library);
void measureGraphMemory(const std::string& library);
void measureGraphStart(const std::string& library);
void measureGraphs(const std::string& library);
void measureLaunches(const std::string& library);
void measureRing(const std::string& library);
void measureWeakCases(const std::string& library);

}  // namespace tracecup::bench
