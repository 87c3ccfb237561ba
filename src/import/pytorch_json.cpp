// The JSON of torch.profiler, parsed as it streams by.
#include <rapidjson/error/en.h>
#include <rapidjson/reader.h>

#include "base/text/format.h"
#include "import/gzip_stream.h"
#include "import/kineto_events.h"
#include "trace/diagnostics.h"

namespace tracecup::importing {
namespace {

// NOLINTBEGIN(readability-identifier-naming): the names are RapidJSON's.
class KinetoHandler : public rapidjson::BaseReaderHandler<rapidjson::UTF8<>, KinetoHandler> {
 public:
  explicit KinetoHandler(const Receiver& receiver) : events(receiver, header_) {}

  bool Key(const char* text, size_t size, bool /*copy*/) {
    const std::string_view key(text, size);
    if (depth_ == 1) section_ = key;
    target_ = entryDepth_ != 0 ? memberOfEntry(key) : memberOfHeader(key);
    isOwnExport |= key == "origin_unix_ns";
    return !isOwnExport;
  }

  // The elements of a list, such as a grid, are joined with an x.
  bool String(const char* text, size_t size, bool /*copy*/) {
    if (target_ != nullptr) target_->append(target_->empty() ? "" : "x").append(text, size);
    return true;
  }

  bool StartObject() {
    target_ = nullptr;
    return ++depth_ < kDeepest;
  }

  bool EndObject(size_t /*members*/) {
    target_ = nullptr;
    if (depth_-- != entryDepth_) return true;
    events.add(entry_);
    for (std::string& member : entry_.members) member.clear();
    return true;
  }

  bool StartArray() {
    if (depth_ == 0 || (depth_ == 1 && section_ == "traceEvents")) entryDepth_ = depth_ + 2;
    return ++depth_ < kDeepest;
  }

  bool EndArray(size_t /*elements*/) {
    target_ = nullptr;
    if (depth_-- == entryDepth_ - 1) entryDepth_ = 0;
    return true;
  }

  KinetoEvents events;
  bool isOwnExport = false;

 private:
  static constexpr int kDeepest = 200;

  std::string* memberOfEntry(std::string_view key) {
    // In the order of KinetoEntry::Member.
    static constexpr auto kKeys =
        trace::words("ph", "cat", "name", "pid", "tid", "ts", "dur", "name", "device", "context",
                     "stream", "correlation", "bytes", "Process Group Name", "grid", "block");
    if (depth_ > entryDepth_ + 1) return nullptr;
    const bool isArgument = depth_ != entryDepth_;
    const size_t end = isArgument ? KinetoEntry::kCount : KinetoEntry::kGivenName;
    for (size_t at = isArgument ? KinetoEntry::kGivenName : 0; at < end; ++at) {
      if (kKeys[at] == key) return &entry_.members[at].erase();
    }
    return nullptr;
  }

  std::string* memberOfHeader(std::string_view key) {
    if (depth_ == 1 && key == "host_name") return &header_.host;
    if (depth_ == 1 && key == "baseTimeNanoseconds") return &header_.baseTime;
    if (depth_ != 2 || section_ != "distributedInfo") return nullptr;
    if (key == "rank") return &header_.rank;
    return key == "world_size" ? &header_.rankCount : nullptr;
  }

  KinetoHeader header_;
  KinetoEntry entry_;
  int depth_ = 0;
  // 0 outside the list of entries.
  int entryDepth_ = 0;
  std::string section_;
  // Where the next value goes.
  std::string* target_ = nullptr;
};
// NOLINTEND(readability-identifier-naming)

}  // namespace

std::vector<trace::ReadProblem> readPytorchJson(const std::string& path, const Receiver& receiver) {
  GzipStream stream(path, receiver.showProgress);
  if (stream.Peek() == '\n' && stream.Take() != 0 && stream.Peek() == '/')
    throw trace::ReadError(path + " is a gzipped trace of tracecup; unpack it");
  KinetoHandler handler(receiver);
  constexpr unsigned kFlags = rapidjson::kParseNumbersAsStringsFlag |
                              rapidjson::kParseNanAndInfFlag | rapidjson::kParseTrailingCommasFlag;
  const rapidjson::ParseResult result = rapidjson::Reader().Parse<kFlags>(stream, handler);
  if (handler.isOwnExport)
    throw trace::ReadError(path + " is tracecup's export for Chrome; give the trace itself");

  std::string damage = stream.damage();
  if (damage.empty() && result.IsError()) {
    damage = stream.isAtEnd() ? "it is cut off"
                              : formatted("it is not JSON at byte {}: {}", result.Offset(),
                                          result.Code() == rapidjson::kParseErrorTermination
                                              ? "It is nested too deeply."
                                              : rapidjson::GetParseError_En(result.Code()));
  }
  if (damage.empty() && !stream.isAtEnd()) damage = formatted("byte {} is zero", stream.Tell());
  const KinetoEvents& events = handler.events;
  if (!events.hasUnderstoodAny()) {
    throw trace::ReadError(damage.empty()
                               ? path + " is JSON, but has no events of PyTorch's profiler"
                               : formatted("cannot read {}: {}", path, damage));
  }
  std::vector<trace::ReadProblem> problems;
  if (!damage.empty()) {
    problems.push_back({trace::DiagnosticLevel::kError, trace::diagnostic_id::kTraceDamaged,
                        formatted("{} is damaged, and was read up to there: {}", path, damage)});
  }
  if (events.untimedEntries() != 0) {
    problems.push_back({trace::DiagnosticLevel::kWarning, trace::diagnostic_id::kUnknownEvents,
                        "an event without a valid time was skipped in " + path,
                        events.untimedEntries()});
  }
  for (const auto& [level, id, message, count] : problems) {
    if (events.process() != nullptr)
      receiver.visit(*events.process(),
                     trace::diagnosticEvent(level, id, message, events.latest(), count));
  }
  return problems;
}

}  // namespace tracecup::importing
