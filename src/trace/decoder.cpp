#include "trace/decoder.h"

#include <new>
#include <protozero/pbf_reader.hpp>
#include <utility>

#include "trace/format.h"
#include "trace/migration.h"

namespace tracecup::trace {
namespace {

using namespace field;
using protozero::pbf_reader;
using protozero::pbf_wire_type;

constexpr uint32_t varint(uint32_t tag) {
  return protozero::tag_and_type(tag, pbf_wire_type::varint);
}
constexpr uint32_t nested(uint32_t tag) {
  return protozero::tag_and_type(tag, pbf_wire_type::length_delimited);
}

std::string_view textOf(pbf_reader& message) {
  const protozero::data_view view = message.get_view();
  return {view.data(), view.size()};
}

uint64_t numberIn(pbf_reader message, uint32_t tag) {
  return message.next(tag, pbf_wire_type::varint) ? message.get_uint64() : 0;
}

std::string_view textIn(pbf_reader message, uint32_t tag) {
  return message.next(tag, pbf_wire_type::length_delimited) ? textOf(message) : "";
}

// To assign a new event would take a tenth of the time of reading.
void clear(Event& event) {
  event.name = {};
  event.end = 0;
  event.part = Part::kWhole;
  event.submitsWork = false;
  event.numbers.clear();
  forEachField(event, []<typename Member>(Field /*field*/, Member& member) { member = Member(); });
}

template <typename Table>
const auto& entryOf(const Table& table, uint64_t iid) {
  if (iid == 0 || iid > table.size()) throw ReadError("an event refers to a missing name");
  return table[iid - 1];
}

}  // namespace

// Flattened, because calls into protozero would otherwise take a third of the time of reading.
[[gnu::flatten]] Event* PacketDecoder::add(std::string_view packet) try {
  uint32_t sequence = 0;
  uint64_t timestamp = 0;
  // The writer puts a packet's fields in this order.
  for (pbf_reader message(packet.data(), packet.size()); message.next();) {
    switch (message.tag_and_type()) {
      case varint(kSequenceId):
        sequence = message.get_uint32();
        break;
      case varint(kSequenceFlags):
        if ((message.get_uint32() & kStateCleared) != 0) beginSeries(sequence);
        break;
      case varint(kTimestamp):
        timestamp = message.get_uint64();
        break;
      case nested(kOrigin):
        readOrigin(message.get_message());
        break;
      case nested(kInternedData):
        readInterned(message.get_message());
        break;
      case nested(kTrackEvent):
        return readEvent(message.get_message(), timestamp);
      default:
        message.skip();
    }
  }
  return nullptr;
} catch (const protozero::exception&) {
  throw ReadError("a packet is damaged");
}

[[gnu::noinline]] void PacketDecoder::beginSeries(uint32_t sequence) {
  // Format 2 has the process's id only here.
  resume(std::make_unique<Series>(Series{{sequence - 1, sequence - 1}}));
}

void PacketDecoder::resume(std::unique_ptr<Series> series) {
  ++chunk_;
  series_ = std::move(series);
  awaitsEnd_ = false;
  openUnknownSlices_ = 0;
}

[[gnu::noinline]] void PacketDecoder::readOrigin(pbf_reader origin) {
  Process& process = series_->process;
  if (const uint64_t id = numberIn(origin, kProcessId)) process.id = static_cast<uint32_t>(id);
  process.pid = static_cast<uint32_t>(numberIn(origin, kOriginPid));
  process.began = numberIn(origin, kBegan);
  process.name = textIn(origin, kProgram);
  process.host = textIn(origin, kHost);
  const Rank rank{static_cast<uint32_t>(numberIn(origin, kRank)),
                  static_cast<uint32_t>(numberIn(origin, kRanks))};
  if (rank.index < rank.count) process.rank = rank;
}

[[gnu::noinline]] void PacketDecoder::readInterned(pbf_reader data) {
  while (data.next()) {
    if (data.wire_type() != pbf_wire_type::length_delimited) throw ReadError("a name is damaged");
    const uint32_t table = data.tag();
    const pbf_reader entry = data.get_message();
    const std::string_view text = textIn(entry, kText);
    const auto append = [&](auto& entries, auto value) {
      if (numberIn(entry, kIid) != entries.size() + 1) throw ReadError("a name is out of order");
      entries.emplace_back(std::move(value));
    };
    if (table == kCategories)
      append(series_->categories, InternedCategory{std::string(text), valueOfWord<Category>(text)});
    if (table == kEventNames) append(series_->names, text);
    if (table == kAnnotationStrings)
      append(series_->values, InternedValue{std::string(text), parseDimensions(text)});
    if (table == kAnnotationNames)
      append(series_->keys,
             InternedKey{std::string(text), valueOfWord<Number>(text), valueOfWord<Field>(text)});
  }
}

Event* PacketDecoder::readEvent(pbf_reader message, uint64_t timestamp) {
  // Beyond this a time would not fit the signed numbers of other formats.
  if (timestamp == 0 || timestamp > INT64_MAX) throw ReadError("an event has no valid time");
  const uint64_t type = numberIn(message, kType);
  if (std::exchange(awaitsEnd_, false)) {
    if (type != kSliceEnd || timestamp < event_.start) throw ReadError("a slice has no valid end");
    event_.end = timestamp;
    return &event_;
  }

  clear(event_);
  const InternedCategory* category = readContents(message);
  if (category == nullptr || !category->category) {
    skipUnknownEvent(category, type);
    return nullptr;
  }
  event_.category = *category->category;
  event_.start = timestamp;
  event_.submitsWork &= event_.isCall();
  migrateEvent(event_);
  if (type == kInstant || type == kCounterSample) return &event_;
  if (event_.numbers.has(Number::kRange)) {
    event_.part = type == kSliceBegin ? Part::kBeginning : Part::kEnd;
    if (event_.part == Part::kEnd) event_.end = timestamp;
    return &event_;
  }
  if (type != kSliceBegin) throw ReadError("a slice ends before it begins");
  awaitsEnd_ = true;
  return nullptr;
}

[[gnu::noinline]] void PacketDecoder::skipUnknownEvent(const InternedCategory* category,
                                                       uint64_t type) {
  if (category == nullptr) {
    // Only the end of a slice may lack a category.
    if (type != kSliceEnd || openUnknownSlices_ == 0) throw ReadError("an event has no category");
    --openUnknownSlices_;
    return;
  }
  if (type == kSliceBegin) ++openUnknownSlices_;
  if (type != kSliceEnd) unknownEvents_.add(category->name);
}

// Returns the event's category, or null if it has none. It stops reading at an unknown one.
const PacketDecoder::InternedCategory* PacketDecoder::readContents(pbf_reader message) {
  const InternedCategory* category = nullptr;
  while (message.next()) {
    const uint32_t key = message.tag_and_type();
    if (key == nested(kAnnotation)) {
      readArgument(message.get_message());
    } else if (key == varint(kCategoryIid)) {
      category = &entryOf(series_->categories, message.get_uint64());
      if (!category->category) break;
    } else if (key == varint(kNameIid)) {
      event_.name = entryOf(series_->names, message.get_uint64());
    } else if (key == varint(kTrackUuid)) {
      const uint64_t uuid = message.get_uint64();
      if ((uuid >> kTrackIdBits & 3U) == static_cast<uint64_t>(TrackKind::kThread))
        event_.numbers.set(Number::kThread, static_cast<uint32_t>(uuid));
    } else {
      // A call that submits work is stored as one that starts a flow.
      event_.submitsWork |= message.tag() == kFlowId;
      message.skip();
    }
  }
  return category;
}

void PacketDecoder::readArgument(pbf_reader message) {
  const bool isNamed = message.next(kAnnotationNameIid, pbf_wire_type::varint);
  const InternedKey& key = entryOf(series_->keys, isNamed ? message.get_uint64() : 0);
  const uint32_t kind = message.next() ? message.tag_and_type() : 0;
  if (kind == varint(kUintValue) && key.number)
    return event_.numbers.set(*key.number, message.get_uint64());
  const bool isUnderstood = kind == varint(kStringValueIid) && key.field &&
                            setField(*key.field, entryOf(series_->values, message.get_uint64()));
  if (!isUnderstood) unknownFields_.add(key.name);
}

bool PacketDecoder::setField(Field field, const InternedValue& value) {
  if (field != Field::kGrid && field != Field::kBlock)
    return setFromStoredText(event_, field, value.text);
  (field == Field::kGrid ? event_.grid : event_.block) = value.dimensions;
  return value.dimensions.has_value();
}

}  // namespace tracecup::trace
