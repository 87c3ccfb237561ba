#pragma once

#include <functional>
#include <map>
#include <set>
#include <tuple>

#include "trace/owned_event.h"
#include "trace/reader.h"

namespace tracecup::trace {

// The process stays valid for the life of the Merger, and the event only during the call.
using EventVisitor = std::function<void(const Process&, const Event&)>;

// Reads any number of files as one trace. Every process gets an id of its own, a process that is in
// two files is read once, and the two parts of a long NVTX range are joined.
class Merger {
 public:
  explicit Merger(EventVisitor visit) : visit_(std::move(visit)) {}

  // Visits the events in file order. Each problem is visited as a diagnostic event, and is returned
  // as well. Throws ReadError, as Reader does.
  std::vector<ReadProblem> read(Reader& reader);

  // For a file that something else reads: each of its processes is admitted after one call of
  // beginFile(). Null if an earlier file has had it.
  void beginFile() { ++file_; }
  const Process* admit(Process process);

  // How many processes were left out, because an earlier file held them.
  size_t repeatedProcesses() const { return repeated_.size(); }

 private:
  struct KnownProcess {
    Process process;
    // The number of the first file that had it.
    size_t file = 0;
    // The time of its latest event.
    uint64_t latest = 0;
  };
  // A range whose end is still to come.
  struct OpenRange {
    KnownProcess* owner = nullptr;
    OwnedEvent beginning;
  };

  KnownProcess& identify(Process process);
  void add(KnownProcess& owner, Event& event);
  void endOpenRanges();

  EventVisitor visit_;
  size_t file_ = 0;
  uint64_t traceBegan_ = 0;
  // By host, pid and the time at which it began.
  std::map<std::tuple<std::string, uint32_t, uint64_t>, KnownProcess> known_;
  std::set<uint32_t> ids_;
  std::set<uint32_t> repeated_;
  // By process id and range id.
  std::map<std::pair<uint32_t, uint64_t>, OpenRange> open_;
};

}  // namespace tracecup::trace
