#include "trace/writer.h"

#include <protozero/pbf_writer.hpp>
#include <utility>

#include "trace/names.h"

namespace tracecup::trace {
namespace {

using namespace field;

// A compromise: longer series lose more to damage, and shorter ones repeat their names more often.
constexpr size_t kSeriesSize = 512U << 10U;
// Longer texts are cut, so that no name from the program can push a chunk past kLargestChunk.
constexpr size_t kLongestText = 1U << 20U;

void addText(protozero::pbf_writer& message, uint32_t tag, std::string_view text) {
  message.add_string(tag, text.data(), std::min(text.size(), kLongestText));
}

// Encodes one argument directly. protozero's nested writer would cost more than the rest of the
// event.
void annotate(protozero::pbf_writer& event, uint64_t key, uint32_t tag, uint64_t value) {
  std::array<char, 4 * protozero::max_varint_length> bytes{};
  size_t size = 0;
  for (const uint64_t each : {uint64_t{kAnnotationNameIid} << 3U, key, uint64_t{tag} << 3U, value})
    size += protozero::add_varint_to_buffer(&bytes[size], each);
  event.add_bytes(kAnnotation, bytes.data(), size);
}

}  // namespace

Writer::Writer(Process process, uint64_t run) : process_(std::move(process)), run_(run) {
  // Processes in containers can share a pid. Sequence 1 belongs to Perfetto's own service.
  const size_t hash = TextHash()(process_.host + ' ' + std::to_string(process_.id) + ' ' +
                                 std::to_string(process_.began));
  trailer_.writer = static_cast<uint32_t>(hash % (INT32_MAX - 2) + 2);
}

template <typename Fill>
void Writer::addPacket(Fill fill) {
  const bool isFirst = chunk_.empty() && trailer_.place == 0;
  Message file(chunk_);
  Message packet(file, kPacket);
  packet.add_uint32(kSequenceId, trailer_.writer);
  packet.add_uint32(kSequenceFlags, isFirst ? kStateCleared | kNeedsState : kNeedsState);
  fill(packet);
}

[[gnu::noinline]] void Writer::beginSeries() {
  interned_ = {};
  addPacket([&](Message& packet) {
    Message origin(packet, kOrigin);
    origin.add_uint32(kOriginPid, process_.pid);
    origin.add_uint64(kBegan, process_.began);
    addText(origin, kProgram, process_.name);
    addText(origin, kHost, process_.host);
    origin.add_uint32(kProcessId, process_.id);
    if (!process_.rank) return;
    origin.add_uint32(kRank, process_.rank->index);
    origin.add_uint32(kRanks, process_.rank->count);
  });
}

[[gnu::noinline]] void Writer::seal(bool endsSeries) {
  if (!chunk_.empty()) {
    trailer_.isLast = endsSeries ? 1 : 0;
    sealed_ += Frame::around(packer_.pack(chunk_, trailer_), run_);
    ++trailer_.place;
    seriesSize_ += chunk_.size();
    chunk_.clear();
  }
  if (!endsSeries) return;
  trailer_.place = 0;
  seriesSize_ = 0;
}

std::string Writer::take() {
  seal(true);
  // An export has a writer for each of thousands of processes.
  packer_ = {};
  interned_ = {};
  chunk_.shrink_to_fit();
  return std::exchange(sealed_, {});
}

std::string Writer::takePart(bool endsSeries) {
  seal(endsSeries || seriesSize_ + chunk_.size() >= kSeriesSize);
  return std::exchange(sealed_, {});
}

void Writer::startAfresh() {
  chunk_.clear();
  take();
  tracks_.forgetDescriptions();
}

uint64_t Writer::uuidOf(const Track& track) const {
  return (uint64_t{process_.id} << 2U | static_cast<uint64_t>(track.kind)) << kTrackIdBits |
         track.id;
}

[[gnu::noinline]] void Writer::describe(Track& track) {
  if (std::exchange(track.described, true)) return;
  addPacket([&](Message& packet) {
    Message descriptor(packet, kTrackDescriptor);
    descriptor.add_uint64(kUuid, uuidOf(track));
    if (track.kind == TrackKind::kProcess) {
      Message process(descriptor, kProcess);
      process.add_uint32(kPid, process_.id);
      addText(process, kProcessName, process_.label());
    } else if (track.kind == TrackKind::kThread) {
      Message thread(descriptor, kThread);
      thread.add_uint32(kPid, process_.id);
      thread.add_uint64(kTid, track.id);
      if (!track.name.empty()) addText(thread, kThreadName, track.name);
    } else {
      descriptor.add_uint64(kParent, uuidOf(tracks_.process()));
      addText(descriptor, kTrackName, track.name);
      if (track.kind == TrackKind::kCounter) descriptor.add_string(kCounterDescriptor, "");
    }
  });
}

[[gnu::noinline]] uint64_t Writer::define(uint32_t table, uint64_t iid, std::string_view text) {
  addPacket([&](Message& packet) {
    Message data(packet, kInternedData);
    Message entry(data, table);
    entry.add_uint64(kIid, iid);
    addText(entry, kText, text);
  });
  return iid;
}

uint64_t Writer::intern(uint32_t table, Strings& known, std::string_view text) {
  if (const auto found = known.find(text); found != known.end()) return found->second;
  known.emplace(text, known.size() + 1);
  return define(table, known.size(), text);
}

[[gnu::noinline, gnu::flatten]] void Writer::addWithArguments(const Event& event,
                                                              const Track& track, EventType type) {
  auto numbers = event.numbers;
  if (track.kind == TrackKind::kThread) numbers.erase(Number::kThread);

  // Interning writes packets of its own, so it must be done before this one is open.
  const auto defineKey = [&](auto& iids, auto key) {
    uint64_t& iid = iids[static_cast<size_t>(key)];
    if (iid == 0) iid = define(kAnnotationNames, ++interned_.keyCount, wordFor(key));
    return iid;
  };
  numbers.forEach([&](Number key, uint64_t) { defineKey(interned_.numberKeys, key); });
  struct TextArgument {
    uint64_t key;
    uint64_t value;
  };
  std::array<TextArgument, kFieldCount> texts;
  size_t textCount = 0;
  forEachStoredText(event, [&](Field field, std::string_view text) {
    texts[textCount++] = {defineKey(interned_.textKeys, field),
                          intern(kAnnotationStrings, interned_.values, text)};
  });
  const auto index = static_cast<size_t>(event.category);
  uint64_t& category = interned_.categories[index];
  if (category == 0)
    category = define(kCategories, ++interned_.categoryCount, wordFor(event.category));
  const uint64_t name = intern(kEventNames, interned_.names, event.name);

  addPacket([&](Message& packet) {
    packet.add_uint64(kTimestamp, type == kSliceEnd ? event.end : event.start);
    Message message(packet, kTrackEvent);
    message.add_uint32(kType, type);
    message.add_uint64(kTrackUuid, uuidOf(track));
    message.add_uint64(kCategoryIid, category);
    message.add_uint64(kNameIid, name);
    if (type == kCounterSample) message.add_uint64(kCounterValue, numbers[Number::kValue]);
    if (const uint64_t flow = event.flowId(process_.id); flow != 0)
      message.add_fixed64(kFlowId, flow);
    numbers.forEach([&](Number key, uint64_t value) {
      annotate(message, interned_.numberKeys[static_cast<size_t>(key)], kUintValue, value);
    });
    for (size_t at = 0; at < textCount; ++at)
      annotate(message, texts[at].key, kStringValueIid, texts[at].value);
  });
}

// Flattened, so that protozero's many small functions are not calls.
[[gnu::flatten]] void Writer::add(const Event& event) {
  if (seriesSize_ + chunk_.size() >= kSeriesSize) seal(true);
  if (chunk_.empty() && trailer_.place == 0) beginSeries();
  Track& track = tracks_.of(event);
  describe(tracks_.process());
  describe(track);
  if (event.part != Part::kWhole) {
    return addWithArguments(event, track, event.part == Part::kEnd ? kSliceEnd : kSliceBegin);
  }
  if (track.kind == TrackKind::kCounter) return addWithArguments(event, track, kCounterSample);
  addWithArguments(event, track, event.end != 0 ? kSliceBegin : kInstant);
  if (event.end == 0) return;
  addPacket([&](Message& packet) {
    packet.add_uint64(kTimestamp, std::max(event.end, event.start));
    Message end(packet, kTrackEvent);
    end.add_uint32(kType, kSliceEnd);
    end.add_uint64(kTrackUuid, uuidOf(track));
  });
}

std::string traceHeader(uint64_t run, uint64_t began) {
  Process process = thisProcess();
  process.rank.reset();
  Writer writer(process, run);
  Event mark = markEvent(Mark::kTraceBegan, began);
  mark.numbers.set(Number::kVersion, kFormatVersion);
  writer.add(mark);
  return writer.take();
}

}  // namespace tracecup::trace
