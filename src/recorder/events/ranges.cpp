#include "recorder/events/ranges.h"

#include <utility>
#include <vector>

#include "base/text/libraries.h"

namespace tracecup::recorder {
namespace {

using trace::Number;
using trace::RangeStyle;

std::vector<std::string_view> membersOf(std::string_view object) {
  std::vector<std::string_view> members;
  for (size_t start = 1; start < object.size();) {
    const size_t end = std::min(object.find(",\n", start), object.size() - 1);
    members.push_back(object.substr(start, end - start));
    start = end + 2;
  }
  return members;
}

std::string_view keyOf(std::string_view member) {
  size_t end = 1;
  while (end < member.size() && member[end] != '"') end += member[end] == '\\' ? 2 : 1;
  return member.substr(0, end);
}

void addNcclNumbers(trace::Event& event) {
  for (const auto& [key, number] : {std::pair(nccl_key::kCommunicator, Number::kCommunicator),
                                    std::pair(nccl_key::kBytes, Number::kBytes),
                                    std::pair(nccl_key::kSequence, Number::kSequence)}) {
    if (const auto value = numberInPayloads(event.data, key)) event.numbers.set(number, *value);
  }
}

trace::Event instantOf(const Range& range) {
  trace::Event event{trace::Category::kNvtx, range.name, range.start};
  event.numbers.set(Number::kThread, range.thread);
  event.domain = range.domain;
  event.payload = range.payload;
  event.data = range.data;
  event.library = libraryOfDomain(range.domain);
  if (!event.library.empty()) addNcclNumbers(event);
  if (range.color) event.numbers.set(Number::kColor, *range.color);
  if (range.category != 0) event.numbers.set(Number::kNvtxCategory, range.category);
  return event;
}

trace::Event sliceOf(const Range& range) {
  trace::Event event = instantOf(range);
  event.style = range.isStartEnd ? RangeStyle::kStartEnd : RangeStyle::kPushPop;
  return event;
}

}  // namespace

void Ranges::noteStartEnd(uint32_t id) {
  const std::lock_guard lock(startEndMutex_);
  startEndIds_.insert(id);
}

void Ranges::learnStyle(uint32_t id, Range& range) {
  const std::lock_guard lock(startEndMutex_);
  range.isStartEnd |= startEndIds_.erase(id) != 0;
}

void Ranges::mark(uint32_t id, Range mark) {
  writeMark();
  lastMark_.emplace(id, std::move(mark));
}

void Ranges::writeMark() {
  if (lastMark_) writer_.add(instantOf(lastMark_->second));
  lastMark_.reset();
}

void Ranges::begin(uint32_t id, Range range) {
  open_[id] = {std::move(range)};
  newest_.push_back(id);
}

void Ranges::addData(uint32_t id, std::string_view json) {
  Range* range = find(id);
  std::string& data = range != nullptr ? range->data : earlyData_[id];
  std::vector<std::string_view> members = membersOf(data);
  for (const std::string_view member : membersOf(json)) {
    std::erase_if(members, [&](std::string_view old) { return keyOf(old) == keyOf(member); });
    members.push_back(member);
  }
  std::string merged;
  for (const std::string_view member : members)
    merged.append(merged.empty() ? "{" : ",\n").append(member);
  data = merged + '}';
}

Range* Ranges::find(uint32_t id) {
  if (lastMark_ && lastMark_->first == id) return &lastMark_->second;
  const auto found = open_.find(id);
  return found != open_.end() ? &found->second.range : nullptr;
}

trace::Event Ranges::endOf(uint32_t id, Open& open, uint64_t time) {
  learnStyle(id, open.range);
  trace::Event event = sliceOf(open.range);
  event.end = std::max(time, event.start);
  if (open.isWritten) {
    event.part = trace::Part::kEnd;
    event.numbers.set(Number::kRange, id);
    event.numbers.set(Number::kElapsed, event.end - event.start);
  }
  return event;
}

void Ranges::end(uint32_t id, uint64_t time, uint32_t thread) {
  const auto found = open_.find(id);
  if (found == open_.end()) {
    // Each thread's records are delivered separately, so an end can come before a beginning that
    // another thread made.
    earlyEnds_[id] = {time, thread};
    return;
  }
  if (const auto data = earlyData_.extract(id)) addData(id, data.mapped());
  trace::Event event = endOf(id, found->second, time);
  if (thread != found->second.range.thread) event.numbers.set(Number::kEndThread, thread);
  writer_.add(event);
  open_.erase(found);
  if (!newest_.empty() && newest_.back() == id) newest_.pop_back();
}

void Ranges::forget(uint32_t id) {
  earlyData_.erase(id);
  const std::lock_guard lock(startEndMutex_);
  startEndIds_.erase(id);
}

void Ranges::settleEarlyEnds() {
  for (auto next = earlyEnds_.begin(); next != earlyEnds_.end();) {
    auto& [id, early] = *next;
    const bool hasBegun = open_.contains(id);
    if (!hasBegun && early.hasLasted) earlyData_.erase(id);
    if (hasBegun) end(id, early.time, early.thread);
    // An end that is unmatched twice belongs to a range from before the capture, and is dropped.
    next = hasBegun || std::exchange(early.hasLasted, true) ? earlyEnds_.erase(next) : ++next;
  }
}

void Ranges::writeLasting() {
  writeMark();
  settleEarlyEnds();
  writeBeginnings(std::exchange(lasting_, std::exchange(newest_, {})));
}

void Ranges::writeOpen() {
  writeMark();
  writeBeginnings(std::exchange(lasting_, {}));
  writeBeginnings(std::exchange(newest_, {}));
}

void Ranges::writeBeginnings(const std::vector<uint32_t>& ids) {
  for (const uint32_t id : ids) {
    const auto found = open_.find(id);
    if (found == open_.end() || std::exchange(found->second.isWritten, true)) continue;
    Open& open = found->second;
    learnStyle(id, open.range);
    trace::Event event = sliceOf(open.range);
    event.part = trace::Part::kBeginning;
    event.numbers.set(Number::kRange, id);
    writer_.add(event);
  }
}

void Ranges::endAll(uint64_t time) {
  writeMark();
  settleEarlyEnds();
  // The innermost first, as they would have ended.
  while (!open_.empty()) {
    const auto last = open_.extract(std::prev(open_.end()));
    trace::Event event = endOf(last.key(), last.mapped(), time);
    event.numbers.set(Number::kUnfinished, 1);
    writer_.add(event);
  }
}

}  // namespace tracecup::recorder
