#include "trace/merger.h"

#include "trace/fields.h"

namespace tracecup::trace {

std::string Merger::read(Reader& reader) {
  ++file_;
  Known* owner = nullptr;
  uint64_t chunk = 0;
  // The process that began the file has a place only if it has more to say.
  Process creator;
  while (Event* event = reader.next()) {
    if (event->isMark(kTraceBegan)) {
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
  std::string damage = reader.damage();
  if (!damage.empty()) {
    const Known& bearer = owner != nullptr ? *owner : identify(creator);
    visit_(bearer.process, diagnosticEvent(kError, damage, std::max(bearer.latest, traceBegan_)));
  }
  return damage;
}

Merger::Known& Merger::identify(Process process) {
  // Format 1 does not say when a process began, and the pid alone would confuse two runs.
  if (process.began == 0) process.began = traceBegan_;
  const auto [entry, isNew] = known_.try_emplace({process.host, process.pid, process.began});
  if (!isNew) return entry->second;
  if (ids_.size() >= kProcessIdLimit - 1) throw ReadError("there are too many processes");
  process.id %= kProcessIdLimit;
  // After the largest id, so that thousands of containers with one pid need no search.
  if (ids_.contains(process.id)) process.id = *ids_.rbegin();
  while (process.id == 0 || !ids_.insert(process.id).second)
    process.id = (process.id + 1) % kProcessIdLimit;
  return entry->second = {std::move(process), file_};
}

void Merger::add(Known& owner, Event& event) {
  owner.latest = std::max({owner.latest, event.start, event.end});
  if (event.part == Part::kWhole) return visit_(owner.process, event);

  const std::pair key(owner.process.id, event.numbers[Number::kRange]);
  const bool begins = event.part == Part::kBeginning;
  event.part = Part::kWhole;
  event.numbers.erase(Number::kRange);
  if (begins) {
    OpenRange& range = open_[key] = {&owner, event, std::string(event.name)};
    range.event.name = range.name;
    event.texts.forEach([&](size_t index, std::string_view text) {
      range.event.texts.set(static_cast<Text>(index), range.texts[index] = text);
    });
  } else if (const auto begun = open_.find(key); begun != open_.end()) {
    // An end repeats all but the start. Without a beginning, which damage can take, it is dropped.
    event.start = std::min(begun->second.event.start, event.end);
    open_.erase(begun);
    visit_(owner.process, event);
  }
}

// They end with the last that is known of their process.
void Merger::endOpenRanges() {
  for (auto& [key, range] : open_) {
    range.event.end = range.owner->latest;
    range.event.numbers.set(Number::kUnfinished, 1);
    visit_(range.owner->process, range.event);
  }
  open_.clear();
}

}  // namespace tracecup::trace
