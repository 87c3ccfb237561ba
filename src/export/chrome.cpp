// The JSON of Chromium's Trace Event Format.
#include <charconv>
#include <unordered_map>
#include <utility>

#include "base/text/format.h"
#include "export/chrome_writer.h"
#include "export/exporter.h"
#include "trace/fields.h"
#include "trace/tracks.h"

namespace tracecup::exporting {
namespace {

// The format has no table of strings, so it leaves out long symbols, and what the name shows.
bool isChromeArgument(trace::Field field) {
  using enum trace::Field;
  return field != kSymbol && field != kDirection && field != kSourceMemory &&
         field != kDestinationMemory && field != kMark;
}

class ChromeExporter : public Exporter {
 public:
  ChromeExporter(Sink sink, uint64_t origin) : sink_(std::move(sink)), origin_(origin) {
    json_.StartObject();
    json_.word("displayTimeUnit").word("ns");
    json_.word("otherData").StartObject();
    json_.word("origin_unix_ns").word(std::to_string(origin));
    json_.EndObject();
    json_.word("traceEvents").StartArray();
  }

  void add(const trace::Process& process, const trace::Event& event) override {
    constexpr size_t kMostHeld = 1U << 20U;
    ProcessTracks& layout = layouts_[process.id];
    if (!std::exchange(layout.tracks.process().described, true)) describe(process);
    if (event.category == trace::Category::kCounter) return addCounter(process, event);
    trace::Track& track = layout.tracks.of(event);
    const uint64_t tid = layout.tidOf(track);
    if (!std::exchange(track.described, true))
      describe(process, track, tid, event.category != trace::Category::kNvtx);
    if (event.category != trace::Category::kName) addEvent(process, event, track, tid);
    if (buffer_.GetSize() >= kMostHeld) flush();
  }

  void finish() override {
    buffer_.Put('\n');
    json_.EndArray();
    json_.EndObject();
    buffer_.Put('\n');
    flush();
  }

 private:
  struct ProcessTracks {
    // The format has only threads, so other tracks get ids that no thread has.
    uint64_t tidOf(const trace::Track& track) {
      if (track.kind != trace::TrackKind::kNamed) return track.id;
      return tids.try_emplace(track.id, trace::kProcessIdLimit + tids.size()).first->second;
    }

    trace::Tracks tracks;
    std::unordered_map<uint64_t, uint64_t> tids;
  };

  void flush() {
    sink_({buffer_.GetString(), buffer_.GetSize()});
    buffer_.Clear();
  }

  // Writes the members that every event starts with.
  void startEvent(std::string_view phase, std::string_view name, uint64_t pid, uint64_t tid) {
    json_.startLine();
    json_.word("ph").word(phase);
    json_.word("pid").Uint64(pid);
    json_.word("tid").Uint64(tid);
    json_.word("name").text(name);
  }

  // An event's last member is its "args".
  template <typename WriteArguments>
  void endEvent(WriteArguments writeArguments) {
    json_.word("args").StartObject();
    writeArguments();
    json_.EndObject();
    json_.EndObject();
  }

  // Gives a process or a thread its name, and its place in the viewer's order.
  void addLabel(const std::string& kind, uint64_t pid, uint64_t tid, std::string_view name,
                uint64_t place) {
    startEvent("M", kind + "_name", pid, tid);
    endEvent([&] { json_.word("name").text(name); });
    startEvent("M", kind + "_sort_index", pid, tid);
    endEvent([&] { json_.word("sort_index").Uint64(place); });
  }

  void describe(const trace::Process& process) {
    addLabel("process", process.id, 0, process.label(), process.rank.value_or(trace::Rank()).index);
  }

  // Threads come first, then NVTX's own tracks, then streams.
  void describe(const trace::Process& process, const trace::Track& track, uint64_t tid,
                bool isStream) {
    if (track.kind == trace::TrackKind::kNamed) {
      addLabel("thread", process.id, tid, track.name, isStream ? 2 : 1);
    } else {
      addLabel("thread", process.id, tid,
               formatted("{} {}", track.name.empty() ? "thread" : track.name, tid), 0);
    }
  }

  // Flattened, because RapidJSON's many small functions would otherwise be calls.
  [[gnu::flatten]] void addEvent(const trace::Process& process, const trace::Event& event,
                                 const trace::Track& track, uint64_t tid) {
    startEvent(event.end != 0 ? "X" : "i", event.name, process.id, tid);
    json_.word("cat").word(trace::wordFor(event.category));
    addTime(event);
    if (event.end == 0) {
      json_.word("s").word(track.kind == trace::TrackKind::kProcess ? "p" : "t");
    } else {
      json_.word("dur").microseconds(event.end - event.start);
      addArrow(process, event);
    }
    endEvent([&] { addArguments(event); });
  }

  void addCounter(const trace::Process& process, const trace::Event& event) {
    startEvent("C", formatted("GPU {} {}", event.numbers[trace::Number::kDevice], event.name),
               process.id, 0);
    json_.word("cat").word(trace::wordFor(event.category));
    addTime(event);
    endEvent([&] { json_.word("value").Uint64(event.numbers[trace::Number::kValue]); });
  }

  void addTime(const trace::Event& event) {
    const bool isEarly = event.start < origin_;
    json_.word("ts").microseconds(isEarly ? origin_ - event.start : event.start - origin_, isEarly);
  }

  // This form, unlike a pair of flow events, lets one launch lead to all of a graph's nodes.
  void addArrow(const trace::Process& process, const trace::Event& event) {
    const uint64_t flow = event.flowId(process.id);
    if (flow == 0) return;
    std::array<char, 18> id{'0', 'x'};
    json_.word("bind_id").word({id.data(), std::to_chars(&id[2], id.end(), flow, 16).ptr});
    json_.word(event.isGpuWork() ? "flow_in" : "flow_out").Bool(true);
  }

  void addArguments(const trace::Event& event) {
    event.numbers.forEach([&](trace::Number key, uint64_t value) {
      if (key != trace::Number::kThread) json_.word(trace::wordFor(key)).Uint64(value);
    });
    trace::forEachStoredText(event, [&](trace::Field field, std::string_view text) {
      if (isChromeArgument(field)) json_.word(trace::wordFor(field)).text(text);
    });
  }

  Sink sink_;
  uint64_t origin_;
  rapidjson::StringBuffer buffer_;
  ChromeWriter json_{buffer_};
  std::unordered_map<uint32_t, ProcessTracks> layouts_;
};

}  // namespace

std::unique_ptr<Exporter> chromeExporter(Sink sink, uint64_t origin) {
  return std::make_unique<ChromeExporter>(std::move(sink), origin);
}

}  // namespace tracecup::exporting
