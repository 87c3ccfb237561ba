#pragma once

#include <cupti.h>

#include <mutex>
#include <optional>
#include <set>
#include <string>
#include <unordered_map>

#include "recorder/session.h"

namespace tracecup::recorder {

// Learns from NVTX's callbacks what its records do not say, or say too late: which ranges are of
// the start/end style, and when the range that a run is to capture begins and ends.
class NvtxWatch {
 public:
  explicit NvtxWatch(const trace::RunSettings& run);

  void onCall(Session& session, const CUpti_NvtxData& data);

  // For fork, so that the child gets the registered names whole.
  std::mutex& mutex() { return mutex_; }

 private:
  struct Call;
  // The range that has begun a capture.
  struct Active {
    const void* domain;
    std::optional<uint64_t> startEndId;
    pid_t thread;
    // How many ranges have been pushed on top of it.
    uint64_t depth = 0;
  };

  static Call describe(const CUpti_NvtxData& data);
  bool isTrigger(const Call& call) const;
  bool endsTrigger(const Call& call);

  bool hasTrigger_;
  std::string message_;
  std::string domain_;
  std::mutex mutex_;
  std::unordered_map<const void*, std::string> domains_;
  // The registered strings that equal the message.
  std::set<const void*> messageHandles_;
  std::optional<Active> active_;
};

}  // namespace tracecup::recorder
