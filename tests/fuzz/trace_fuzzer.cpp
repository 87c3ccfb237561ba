// The reader of trace files. Whatever it accepts must survive being written again.
#include <memory>

#include "fuzz.h"
#include "trace/merger.h"
#include "trace/writer.h"

namespace {

using namespace tracecup::trace;

struct Outcome {
  // What stays the same when the events are written and read again.
  std::string account;
  std::string rewritten = traceHeader(0, 1);
  bool hasProblems = false;
};

Outcome readAll(std::string bytes) {
  const std::unique_ptr<std::FILE, int (*)(std::FILE*)> file(
      fmemopen(bytes.data(), bytes.size(), "r"), std::fclose);
  Outcome outcome;
  std::map<uint32_t, Writer> writers;
  Merger merger([&](const Process& process, const Event& event) {
    fuzz::require(event.end == 0 || event.start <= event.end, "no slice ends before it begins");
    fuzz::require(event.part == Part::kWhole, "ranges come whole");
    fuzz::require(process.id != 0 && process.id < kProcessIdLimit, "an id fits a track's uuid");
    outcome.account += std::to_string(event.start) + " " + std::to_string(event.end) + " ";
    outcome.account += event.name;
    forEachStoredText(event, [&](Field, std::string_view text) { outcome.account += text; });
    Writer& writer = writers.try_emplace(process.id, process, 0).first->second;
    writer.add(event);
    outcome.rewritten += writer.take();
  });
  Reader reader(file.get(), "input");
  outcome.hasProblems = !merger.read(reader).empty();
  return outcome;
}

void check(const std::string& bytes) {
  Outcome first;
  try {
    first = readAll(bytes);
  } catch (const ReadError&) {
    return;
  }
  const Outcome second = readAll(first.rewritten);
  fuzz::require(!second.hasProblems, "a repaired trace is whole");
  fuzz::require(second.account == first.account, "a repaired trace has the same events");
}

}  // namespace

int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  if (size == 0) return 0;
  const std::string bytes(reinterpret_cast<const char*>(data), size);
  // A checksum would turn away nearly every mutation, so an input may also be a chunk's contents:
  // its packets, or its compressed body.
  const std::string_view contents = std::string_view(bytes).substr(1);
  if (bytes[0] == 'c') {
    check(Frame::around(contents, 0, kUncompressedFormat));
  } else if (bytes[0] == 'b') {
    check(Frame::around(contents, 0));
  } else {
    check(bytes);
  }
  return 0;
}
