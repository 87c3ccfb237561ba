#include "trace/merger.h"

#include "trace/diagnostics.h"

namespace tracecup::trace {

std::vector<ReadProblem> Merger::read(Reader& reader) {
  beginFile();
  KnownProcess* owner = nullptr;
  uint64_t chunk = 0;
  // The process that wrote the file's header. It gets an id only if it has other events too.
  Process creator;
  while (Event* event = reader.next()) {
    if (event->mark == Mark::kTraceBegan) {
      traceBegan_ = event->start;
      creator = reader.decoder().process();
      continue;
    }
    if (owner == nullptr || chunk != reader.decoder().chunk()) {
      chunk = reader.decoder().chunk();
      owner = &identify(reader.decoder().process());
    }
    if (owner->file == file_) {
      add(*owner, *event);
    } else {
      repeated_.insert(owner->process.id);
    }
  }
  endOpenRanges();
  std::vector<ReadProblem> problems = reader.problems();
  for (const auto& [level, id, message, count] : problems) {
    // Every event needs a process, so these go to the last one that was read.
    const KnownProcess& last = owner != nullptr ? *owner : identify(creator);
    visit_(last.process,
           diagnosticEvent(level, id, message, std::max(last.latest, traceBegan_), count));
  }
  return problems;
}

const Process* Merger::admit(Process process) {
  const KnownProcess& known = identify(std::move(process));
  if (known.file == file_) return &known.process;
  repeated_.insert(known.process.id);
  return nullptr;
}

Merger::KnownProcess& Merger::identify(Process process) {
  const auto [entry, isNew] = known_.try_emplace({process.host, process.pid, process.began});
  if (!isNew) return entry->second;
  if (ids_.size() >= kProcessIdLimit - 1) throw ReadError("there are too many processes");
  process.id %= kProcessIdLimit;
  // A taken id is replaced by one above the largest, because searching from the pid would be slow
  // for thousands of containers that all have the same one.
  if (ids_.contains(process.id)) process.id = *ids_.rbegin();
  while (process.id == 0 || !ids_.insert(process.id).second)
    process.id = (process.id + 1) % kProcessIdLimit;
  return entry->second = {std::move(process), file_};
}

void Merger::add(KnownProcess& owner, Event& event) {
  owner.latest = std::max({owner.latest, event.start, event.end});
  if (event.part == Part::kWhole) return visit_(owner.process, event);

  const std::pair key(owner.process.id, event.numbers[Number::kRange]);
  const bool begins = event.part == Part::kBeginning;
  event.part = Part::kWhole;
  event.numbers.erase(Number::kRange);
  if (begins) {
    open_.insert_or_assign(key, OpenRange{&owner, OwnedEvent(event)});
    return;
  }
  // The end part has every field but the start time. Only since format 3 does it have the length.
  if (const auto begun = open_.extract(key)) {
    event.start = std::min(begun.mapped().beginning.event.start, event.end);
  } else if (event.numbers.has(Number::kElapsed)) {
    event.start = event.end - std::min(event.numbers[Number::kElapsed], event.end - 1);
  } else {
    return;
  }
  event.numbers.erase(Number::kElapsed);
  visit_(owner.process, event);
}

// A range that never ended lasts until its process's latest event.
void Merger::endOpenRanges() {
  for (auto& [key, range] : open_) {
    Event& event = range.beginning.event;
    event.end = range.owner->latest;
    event.numbers.set(Number::kUnfinished, 1);
    visit_(range.owner->process, event);
  }
  open_.clear();
}

}  // namespace tracecup::trace
