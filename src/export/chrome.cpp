// The JSON of Chromium's Trace Event Format.
#include <charconv>
#include <unordered_map>
#include <utility>

#include "analysis/text.h"
#include "base/text/format.h"
#include "export/exporter.h"
#include "trace/tracks.h"

namespace tracecup::exporting {
namespace {

class ChromeExporter : public Exporter {
 public:
  ChromeExporter(Sink sink, uint64_t origin) : sink_(std::move(sink)), origin_(origin) {
    out_ = formatted(R"({{"displayTimeUnit":"ns","otherData":{{"origin_unix_ns":"{}"}},)"
                     R"("traceEvents":[)",
                     origin);
  }

  void add(const trace::Process& process, const trace::Event& event) override {
    constexpr size_t kMostHeld = 1U << 20U;
    Layout& layout = layouts_[process.id];
    if (!std::exchange(layout.tracks.process().described, true)) describe(process);
    trace::Track& track = layout.tracks.of(event);
    const uint64_t tid = layout.tidOf(track);
    if (!std::exchange(track.described, true))
      describe(process, track, tid, event.category != trace::Category::kNvtx);
    if (event.category != trace::Category::kName) addEvent(process, event, track, tid);
    if (out_.size() < kMostHeld) return;
    sink_(out_);
    out_.clear();
  }

  void finish() override { sink_(out_ + "\n]}\n"); }

 private:
  // The format has only threads, so other tracks get ids that no thread has.
  struct Layout {
    uint64_t tidOf(const trace::Track& track) {
      if (track.kind != trace::TrackKind::kNamed) return track.id;
      return tids.try_emplace(track.id, trace::kProcessIdLimit + tids.size()).first->second;
    }

    trace::Tracks tracks;
    std::unordered_map<uint64_t, uint64_t> tids;
  };

  void append(std::string_view key, uint64_t number) {
    std::array<char, 20> digits{};
    out_.append(key).append(digits.data(), std::to_chars(digits.begin(), digits.end(), number).ptr);
  }

  void appendMicroseconds(std::string_view key, uint64_t nanoseconds) {
    append(key, nanoseconds / 1000);
    append("", 1000 + nanoseconds % 1000);
    out_[out_.size() - 4] = '.';
  }

  void open(char phase, std::string_view name, uint64_t pid, uint64_t tid) {
    out_.append(std::exchange(isFirst_, false) ? "\n" : ",\n").append(R"({"ph":")") += phase;
    append(R"(","pid":)", pid);
    append(R"(,"tid":)", tid);
    analysis::appendJsonText(out_ += R"(,"name":)", name);
  }

  void addLabel(std::string_view kind, uint64_t pid, uint64_t tid, std::string_view name,
                uint64_t place) {
    open('M', std::string(kind) + "_name", pid, tid);
    analysis::appendJsonText(out_ += R"(,"args":{"name":)", name);
    out_ += "}}";
    open('M', std::string(kind) + "_sort_index", pid, tid);
    append(R"(,"args":{"sort_index":)", place);
    out_ += "}}";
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

  void addEvent(const trace::Process& process, const trace::Event& event, const trace::Track& track,
                uint64_t tid) {
    open(event.end != 0 ? 'X' : 'i', event.name, process.id, tid);
    out_.append(R"(,"cat":")").append(trace::kCategoryNames[static_cast<size_t>(event.category)]);
    const bool isEarly = event.start < origin_;
    appendMicroseconds(isEarly ? R"(","ts":-)" : R"(","ts":)",
                       isEarly ? origin_ - event.start : event.start - origin_);
    if (event.end == 0) {
      out_ += track.kind == trace::TrackKind::kProcess ? R"(,"s":"p")" : R"(,"s":"t")";
    } else {
      appendMicroseconds(R"(,"dur":)", event.end - event.start);
      addArrow(process, event);
    }
    addArguments(event);
  }

  // This form, unlike a pair of flow events, lets one launch lead to all of a graph's nodes.
  void addArrow(const trace::Process& process, const trace::Event& event) {
    const auto id = static_cast<uint32_t>(event.numbers[trace::Number::kCorrelation]);
    if (id == 0 || !(event.isGpuWork() || event.submitsWork())) return;
    std::array<char, 16> digits{};
    char* end =
        std::to_chars(digits.begin(), digits.end(), uint64_t{process.id} << 32U | id, 16).ptr;
    out_.append(R"(,"bind_id":"0x)").append(digits.data(), end);
    out_ += event.isGpuWork() ? R"(","flow_in":true)" : R"(","flow_out":true)";
  }

  void addArguments(const trace::Event& event) {
    out_ += R"(,"args":{)";
    const auto key = [&](std::string_view name) {
      out_.append(out_.back() == '{' ? "\"" : ",\"").append(name).append("\":");
    };
    event.numbers.forEach([&](size_t index, uint64_t value) {
      if (index == static_cast<size_t>(trace::Number::kThread)) return;
      key(trace::kNumberNames[index]);
      append("", value);
    });
    event.texts.forEach([&](size_t index, std::string_view value) {
      // It would double the size of the file, which has no table of names.
      if (index == static_cast<size_t>(trace::Text::kSymbol)) return;
      key(trace::kTextNames[index]);
      analysis::appendJsonText(out_, value);
    });
    out_ += "}}";
  }

  Sink sink_;
  uint64_t origin_;
  std::string out_;
  bool isFirst_ = true;
  std::unordered_map<uint32_t, Layout> layouts_;
};

}  // namespace

std::unique_ptr<Exporter> chromeExporter(Sink sink, uint64_t origin) {
  return std::make_unique<ChromeExporter>(std::move(sink), origin);
}

}  // namespace tracecup::exporting
