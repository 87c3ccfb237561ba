// How an event's fields are stored: each is a named argument, which Perfetto shows as it is. Those
// that are not plain numbers are stored as text. Stored traces hold these words, so none may
// change.
#pragma once

#include <algorithm>
#include <array>
#include <string_view>
#include <type_traits>

#include "trace/event.h"

namespace tracecup::trace {

// The fields that are stored as text.
enum class Field : uint8_t {
  kGrid,
  kBlock,
  kSymbol,
  kWait,
  kDomain,
  kStyle,
  kPayload,
  kData,
  kUuid,
  kLevel,
  kDoubt,
  kDirection,
  kSourceMemory,
  kDestinationMemory,
  kDiagnosticId,
  kMark,
  kState,
  kOuterRange,
  kInnerRange,
  kError,
  kSite,
  kLibraryCall,
  kFrameKind,
  kFile,
  kCode,
  kModule,
  kModuleVersion,
  kOperation,
  kCounter,
  kLibrary,
  kEnding,
};
inline constexpr size_t kFieldCount = static_cast<size_t>(Field::kEnding) + 1;

// Calls visit(field, member) for each of them, set or not.
template <typename SomeEvent, typename Visit>
void forEachField(SomeEvent& event, Visit visit) {
  visit(Field::kGrid, event.grid);
  visit(Field::kBlock, event.block);
  visit(Field::kSymbol, event.symbol);
  visit(Field::kWait, event.wait);
  visit(Field::kDomain, event.domain);
  visit(Field::kStyle, event.style);
  visit(Field::kPayload, event.payload);
  visit(Field::kData, event.data);
  visit(Field::kUuid, event.uuid);
  visit(Field::kLevel, event.level);
  visit(Field::kDoubt, event.doubt);
  visit(Field::kDirection, event.direction);
  visit(Field::kSourceMemory, event.sourceMemory);
  visit(Field::kDestinationMemory, event.destinationMemory);
  visit(Field::kDiagnosticId, event.diagnosticId);
  visit(Field::kMark, event.mark);
  visit(Field::kState, event.state);
  visit(Field::kOuterRange, event.outerRange);
  visit(Field::kInnerRange, event.innerRange);
  visit(Field::kError, event.error);
  visit(Field::kSite, event.site);
  visit(Field::kLibraryCall, event.libraryCall);
  visit(Field::kFrameKind, event.frameKind);
  visit(Field::kFile, event.file);
  visit(Field::kCode, event.code);
  visit(Field::kModule, event.module);
  visit(Field::kModuleVersion, event.moduleVersion);
  visit(Field::kOperation, event.operation);
  visit(Field::kCounter, event.counter);
  visit(Field::kLibrary, event.library);
  visit(Field::kEnding, event.ending);
}

template <typename... Texts>
constexpr auto words(Texts... texts) {
  return std::array{std::string_view(texts)...};
}

// The stored word for each value of an enum, in the enum's order.
template <typename Enum>
inline constexpr std::array<std::string_view, 0> kWords{};
template <>
inline constexpr auto kWords<Category> = words("kernel", "copy", "memset", "runtime", "driver",
                                               "nvtx", "overhead", "device", "name", "diagnostic",
                                               "counted calls", "progress", "unfinished", "frame",
                                               "sample", "osrt", "memory", "counter", "tracecup");
template <>
inline constexpr auto kWords<Number> =
    words("correlation", "device", "context", "stream", "graph", "graph_node", "registers",
          "shared_bytes", "dynamic_shared_bytes", "bytes", "value", "source_device",
          "destination_device", "result", "event", "thread", "end_thread", "range", "color",
          "category", "unfinished", "multiprocessors", "count", "format_version", "error_ns",
          "elapsed_ns", "node_elapsed_ns", "behind", "collectives", "signal", "stack", "caller",
          "line", "address", "communicator", "sequence", "total_ns");
template <>
inline constexpr auto kWords<Field> = words("grid", "block", "symbol", "wait", "domain", "style",
                                            "payload", "data", "uuid", "severity", "doubt",
                                            "direction", "source_memory", "destination_memory",
                                            "id", "mark", "state", "outer_range", "inner_range",
                                            "error", "site", "library_call", "frame", "file",
                                            "code", "module", "module_version", "operation",
                                            "counter", "library", "ending");
template <>
inline constexpr auto kWords<CopyDirection> = words("unknown", "HtoD", "DtoH", "HtoA", "AtoH",
                                                    "AtoA", "AtoD", "DtoA", "DtoD", "HtoH", "PtoP");
template <>
inline constexpr auto kWords<MemoryKind> = words("unknown", "pageable", "pinned", "device", "array",
                                                 "managed", "device variable", "managed variable");
template <>
inline constexpr auto kWords<WaitKind> = words("unknown", "event", "stream for event", "stream",
                                               "context");
template <>
inline constexpr auto kWords<DoubtKind> = words("unknown", "unwatched", "crowded", "overlap",
                                                "staging", "shared");
template <>
inline constexpr auto kWords<RangeStyle> = words("push/pop", "start/end");
template <>
inline constexpr auto kWords<DiagnosticLevel> = words("error", "warning", "note");
template <>
inline constexpr auto kWords<Mark> = words("trace began", "recording began", "recording ended",
                                           "capture began", "capture ended", "capture complete",
                                           "history began", "answered");
template <>
inline constexpr auto kWords<WorkState> = words("unknown", "running", "waiting", "queued",
                                                "faulted", "may have faulted", "abandoned");
template <>
inline constexpr auto kWords<Ending> = words("unknown", "exit", "_exit", "exec", "signal", "stop");

template <>
inline constexpr auto kWords<FrameKind> = words("python", "native", "library");
template <>
inline constexpr auto kWords<MemoryOperation> = words("allocation", "release");
template <>
inline constexpr auto kWords<Counter> = words("memory in use (B)", "SM clock (MHz)",
                                              "memory clock (MHz)", "power (mW)",
                                              "power limit (mW)", "temperature (C)", "throttled");

static_assert(kWords<Category>.size() == kCategoryCount);
static_assert(kWords<Number>.size() == kNumberCount);
static_assert(kWords<Field>.size() == kFieldCount);

template <typename Enum>
std::string_view wordFor(Enum value) {
  return kWords<Enum>[static_cast<size_t>(value)];
}

// Nothing if the word is unknown.
template <typename Enum>
std::optional<Enum> valueOfWord(std::string_view word) {
  const auto found = std::find(kWords<Enum>.begin(), kWords<Enum>.end(), word);
  if (found == kWords<Enum>.end()) return std::nullopt;
  return static_cast<Enum>(found - kWords<Enum>.begin());
}

// Large enough for the text of any dimensions or payload.
using TextBuffer = std::array<char, 40>;

// For example "64x1x1".
std::string_view storedText(const Dimensions& dimensions, TextBuffer& buffer);
std::optional<Dimensions> parseDimensions(std::string_view text);

// A floating-point payload never looks like an integer: 2 is "2.0".
std::string_view storedText(const Payload& payload, TextBuffer& buffer);
template <typename Enum>
requires std::is_enum_v<Enum> std::string_view storedText(Enum value, TextBuffer& /*buffer*/) {
  return wordFor(value);
}

// Calls visit(field, text) for each field that is set. The text is valid only during the call.
template <typename Visit>
void forEachStoredText(const Event& event, Visit visit) {
  TextBuffer buffer;
  forEachField(event, [&]<typename Member>(Field field, const Member& member) {
    if constexpr (std::is_same_v<Member, std::string_view>) {
      if (!member.empty()) visit(field, member);
    } else if (member) {
      visit(field, storedText(*member, buffer));
    }
  });
}

// Sets a field from its stored text, which the event may then point into. Returns false if the text
// is not understood: the field is then kUnknown if its enum has that, and otherwise empty.
bool setFromStoredText(Event& event, Field field, std::string_view text);

}  // namespace tracecup::trace
