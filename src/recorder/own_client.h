// On tracecup the recorder is a client of its own, so the program can use CUPTI as well. On
// NVIDIA's library it is the one client there is.
#pragma once

#include <cstdio>
#include <stdexcept>

#include "base/text/printable.h"
#include "recorder/events/library.h"
#include "trace/output/run_settings.h"

namespace tracecup::recorder {

// The methods throw std::runtime_error.
class OwnClient {
 public:
  // Makes it the calling thread's client until the end of the scope.
  class Scope {
   public:
    explicit Scope(const OwnClient& client);
    ~Scope();
    Scope(const Scope&) = delete;
    Scope& operator=(const Scope&) = delete;

   private:
    TracecupClient previous_ = TRACECUP_CLASSIC_CLIENT;
  };

  struct Callbacks {
    CUpti_BuffersCallbackRequestFunc requestBuffer;
    CUpti_BuffersCallbackCompleteFunc completeBuffer;
    CUpti_CallbackFunc onCall;
    TracecupEndCallback onEnd;
  };

  // Whether the library can flush every few milliseconds at no cost to the program.
  static bool flushesQuietly() { return tracecupFlushQuietly != nullptr; }

  // The settings must outlive it. It has no records until some are enabled.
  OwnClient(const trace::RunSettings& run, const Callbacks& callbacks);
  void destroy() const;

  // The records of calls, GPU work and NVTX.
  void setCapturing(bool on) const;
  // What a history does without, for its cost: stacks, samples and memory.
  void setDetails(bool on) const;
  // Likewise the calls of tables::kGetters, which setCapturing() has enabled.
  void setGetters(bool on) const;
  // Clocks and power, where there is NVML. Only for a process that has a context.
  void setReadings(bool on) const;
  // Why the stacks of this process's Python cannot be read, or null.
  const char* pythonProblem() const { return pythonProblem_; }
  // What those refer to: devices, contexts and names. It includes those that exist already.
  void describeResources() const;
  // The callbacks that tell the style of a range, and when a trigger's range begins.
  void watchNvtx(bool on) const;
  void enableCallback(CUpti_CallbackDomain domain, CUpti_CallbackId id) const;
  void watchEnd(bool on) const;
  void setOption(TracecupOption option, bool on) const;

  // Of what has been seen to finish.
  void flushQuietly() const;
  void flush(uint32_t flags = 0) const;

 private:
  void setStacks(bool ofCalls) const;

  const trace::RunSettings& run_;
  mutable const char* pythonProblem_ = nullptr;
  TracecupEndCallback onEnd_;
  TracecupClient client_ = TRACECUP_CLASSIC_CLIENT;
  CUpti_SubscriberHandle subscriber_ = nullptr;
};

// Nothing may be thrown into the program, or into CUPTI. Returns whether the action succeeded.
template <typename Action>
bool reportingErrors(Action action) noexcept {
  try {
    action();
    return true;
  } catch (const std::exception& error) {
    std::fprintf(stderr, "tracecup: error: %s\n", printable(error.what()).c_str());
    return false;
  }
}

}  // namespace tracecup::recorder
