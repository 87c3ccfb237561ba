#pragma once

#include <cupti.h>

#include <mutex>
#include <optional>
#include <set>
#include <string>
#include <unordered_map>

#include "recorder/nvtx_call.h"
#include "recorder/session.h"

namespace tracecup::recorder {

// Learns from NVTX's callbacks what its records do not say, or say too late: which ranges are of
// the start/end style, and when the range that a run is to capture begins and ends.
class NvtxWatch {
 public:
  explicit NvtxWatch(const trace::RunSettings& run);

  void onCall(Session& session, CUpti_CallbackId id, const CUpti_NvtxData& data);

  // Held across fork, so that the child does not get the tables below in the middle of a change.
  std::mutex& mutex() { return mutex_; }

 private:
  // The range that has begun a capture.
  struct ActiveTrigger {
    const void* domain;
    std::optional<uint64_t> startEndId;
    pid_t thread;
    // How many ranges have been pushed on top of it.
    uint64_t depth = 0;
  };

  bool isTrigger(const NvtxCall& call) const;
  bool endsTrigger(const NvtxCall& call);

  bool hasTrigger_;
  std::string message_;
  std::string domain_;
  std::mutex mutex_;
  std::unordered_map<const void*, std::string> domains_;
  // The registered strings that equal the message.
  std::set<const void*> messageHandles_;
  std::optional<ActiveTrigger> active_;
};

}  // namespace tracecup::recorder
