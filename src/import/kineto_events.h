// What the entries of a PyTorch profile mean.
#pragma once

#include <array>
#include <optional>

#include "import/importer.h"

namespace tracecup::importing {

// The members of one entry of "traceEvents" that matter, as they are written.
struct KinetoEntry {
  enum Member : uint8_t {
    kPhase,
    kCategory,
    kName,
    kPid,
    kThread,
    kTime,
    kDuration,
    // These are in its "args".
    kGivenName,
    kDevice,
    kContext,
    kStream,
    kCorrelation,
    kBytes,
    kGroup,
    kGrid,
    kBlock,
    kCount
  };
  std::array<std::string, kCount> members;
};

// What precedes the entries.
struct KinetoHeader {
  std::string host;
  std::string baseTime;
  std::string rank;
  std::string rankCount;
};

class KinetoEvents {
 public:
  KinetoEvents(const Receiver& receiver, const KinetoHeader& header)
      : receiver_(receiver), header_(header) {}

  void add(const KinetoEntry& entry);
  // Null until an entry was understood, and if the process has been read before.
  const trace::Process* process() const { return process_.value_or(nullptr); }
  bool hasUnderstoodAny() const { return process_.has_value(); }
  uint64_t untimedEntries() const { return untimed_; }
  uint64_t latest() const { return latest_; }

 private:
  void visit(const KinetoEntry& entry, trace::Event& event);
  void addWork(const KinetoEntry& entry, trace::Category category);
  void addRange(const KinetoEntry& entry, std::string_view domain);

  const Receiver& receiver_;
  const KinetoHeader& header_;
  std::optional<const trace::Process*> process_;
  uint64_t base_ = 0;
  uint64_t latest_ = 0;
  uint64_t untimed_ = 0;
};

}  // namespace tracecup::importing
