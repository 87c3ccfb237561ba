#pragma once

#include <functional>
#include <map>
#include <set>
#include <tuple>

#include "trace/reader.h"

namespace tracecup::trace {

// Reads any number of files as one trace: every process gets an id of its own, a process that two
// files hold is read once, and NVTX ranges come whole.
class Merger {
 public:
  // A process stays where it is for the life of the merger. An event's texts do not.
  using Visit = std::function<void(const Process&, const Event&)>;

  explicit Merger(Visit visit) : visit_(std::move(visit)) {}

  // Visits the events in file order. Damage becomes a diagnostic event, and is returned as well.
  // Throws ReadError, as Reader does.
  std::string read(Reader& reader);

  // How many processes were left out, because an earlier file held them.
  size_t repeatedProcesses() const { return repeated_.size(); }

 private:
  struct Known {
    Process process;
    size_t file = 0;
    uint64_t latest = 0;
  };
  // Owns what the event points to.
  struct OpenRange {
    Known* owner = nullptr;
    Event event;
    std::string name;
    std::array<std::string, kTextNames.size()> texts;
  };

  Known& identify(Process process);
  void add(Known& owner, Event& event);
  void endOpenRanges();

  Visit visit_;
  size_t file_ = 0;
  uint64_t traceBegan_ = 0;
  std::map<std::tuple<std::string, uint32_t, uint64_t>, Known> known_;
  std::set<uint32_t> ids_;
  std::set<uint32_t> repeated_;
  // By process id and range id.
  std::map<std::pair<uint32_t, uint64_t>, OpenRange> open_;
};

}  // namespace tracecup::trace
