#include "trace/writer.h"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <cerrno>
#include <chrono>
#include <protozero/pbf_writer.hpp>
#include <system_error>
#include <utility>

#include "trace/format.h"

namespace tracecup::trace {
namespace {

using namespace field;

enum TrackKind : uint64_t { kProcessTrack, kThreadTrack, kStreamTrack };

void addText(protozero::pbf_writer& message, uint32_t tag, std::string_view text) {
  message.add_string(tag, text.data(), text.size());
}

// Returns 0 or an errno.
int appendWhole(int file, std::string_view bytes) {
  // Held until the file is closed, so that cutting off a failed write takes no other process's.
  while (flock(file, LOCK_EX) != 0 && errno == EINTR) {
  }
  const off_t before = lseek(file, 0, SEEK_END);
  while (!bytes.empty()) {
    const ssize_t written = write(file, bytes.data(), bytes.size());
    if (written < 0 && errno != EINTR) {
      const int error = errno;
      [[maybe_unused]] const int ignored = ftruncate(file, before);
      return error;
    }
    bytes.remove_prefix(static_cast<size_t>(std::max<ssize_t>(written, 0)));
  }
  return 0;
}

}  // namespace

uint64_t now() {
  const std::chrono::nanoseconds time = std::chrono::system_clock::now().time_since_epoch();
  return static_cast<uint64_t>(time.count());
}

Writer::Writer() : processId_(static_cast<uint32_t>(getpid())) {}

template <typename Fill>
void Writer::addPacket(Fill fill) {
  const bool isFirst = chunk_.empty();
  Message file(chunk_);
  Message packet(file, kPacket);
  // Sequence 1 belongs to Perfetto's own service.
  packet.add_uint32(kSequenceId, processId_ + 1);
  packet.add_uint32(kSequenceFlags, isFirst ? kStateCleared | kNeedsState : kNeedsState);
  fill(packet);
}

template <typename Describe>
Writer::Track Writer::describeOnce(uint64_t kind, uint64_t id, Describe describe) {
  // A process id has at most 22 bits.
  const Track track = uint64_t{processId_} << 42U | kind << 40U | id;
  if (!described_.insert(track).second) return track;
  addPacket([&](Message& packet) {
    Message descriptor(packet, kTrackDescriptor);
    descriptor.add_uint64(kUuid, track);
    describe(descriptor);
  });
  return track;
}

Writer::Track Writer::processTrack() {
  return describeOnce(kProcessTrack, 0, [&](Message& descriptor) {
    Message process(descriptor, kProcess);
    process.add_uint32(kPid, processId_);
    process.add_string(kProcessName, program_invocation_short_name);
  });
}

Writer::Track Writer::threadTrack(uint32_t threadId) {
  return describeOnce(kThreadTrack, threadId, [&](Message& descriptor) {
    Message thread(descriptor, kThread);
    thread.add_uint32(kPid, processId_);
    thread.add_uint32(kTid, threadId);
  });
}

Writer::Track Writer::streamTrack(uint32_t deviceId, uint32_t streamId) {
  const Track parent = processTrack();
  const uint64_t id = uint64_t{deviceId & 0xFFU} << 32U | streamId;
  return describeOnce(kStreamTrack, id, [&](Message& descriptor) {
    descriptor.add_uint64(kParent, parent);
    descriptor.add_string(
        kTrackName, "GPU " + std::to_string(deviceId) + " stream " + std::to_string(streamId));
  });
}

uint64_t Writer::intern(uint32_t table, std::string_view text) {
  auto& known = interned_.at(table);
  if (const auto found = known.find(text); found != known.end()) return found->second;
  const uint64_t iid = known.size() + 1;
  known.emplace(text, iid);
  addPacket([&](Message& packet) {
    Message data(packet, kInternedData);
    Message entry(data, table);
    entry.add_uint64(kIid, iid);
    addText(entry, kText, text);
  });
  return iid;
}

void Writer::add(Track track, const Event& event, uint32_t correlationId) {
  // Interning writes packets of its own, so it must be done before this one is open.
  const uint64_t category = intern(kCategories, event.category);
  const uint64_t name = intern(kEventNames, event.name);
  for (const Argument& argument : event.arguments) intern(kAnnotationNames, argument.name);

  addPacket([&](Message& packet) {
    packet.add_uint64(kTimestamp, event.start);
    Message begin(packet, kTrackEvent);
    begin.add_uint32(kType, event.end != 0 ? kSliceBegin : kInstant);
    begin.add_uint64(kTrackUuid, track);
    begin.add_uint64(kCategoryIid, category);
    begin.add_uint64(kNameIid, name);
    if (correlationId != 0) begin.add_fixed64(kFlowId, uint64_t{processId_} << 32U | correlationId);
    for (const Argument& argument : event.arguments) {
      Message annotation(begin, kAnnotation);
      annotation.add_uint64(kAnnotationNameIid, intern(kAnnotationNames, argument.name));
      if (const auto* number = std::get_if<uint64_t>(&argument.value)) {
        annotation.add_uint64(kUintValue, *number);
      } else {
        annotation.add_string(kStringValue, std::get<std::string>(argument.value));
      }
    }
  });
  if (event.end == 0) return;
  addPacket([&](Message& packet) {
    packet.add_uint64(kTimestamp, event.end);
    Message end(packet, kTrackEvent);
    end.add_uint32(kType, kSliceEnd);
    end.add_uint64(kTrackUuid, track);
  });
}

void Writer::appendChunkTo(const std::string& path) { writeChunk(path, 0); }

void Writer::beginTrace(const std::string& path) {
  Writer writer;
  writer.add(writer.processTrack(),
             {category::kMeta, kTraceBegan, now(), 0, {{"format_version", kFormatVersion}}});
  writer.writeChunk(path, O_CREAT | O_TRUNC);
}

// Opened for each chunk, because the program may close any descriptor and reuse its number.
void Writer::writeChunk(const std::string& path, int flags) {
  const std::string chunk = std::exchange(chunk_, {});
  interned_ = {};
  if (chunk.empty()) return;
  const int file = open(path.c_str(), O_WRONLY | O_APPEND | O_CLOEXEC | flags, 0666);
  const int error = file < 0 ? errno : appendWhole(file, chunk);
  if (file >= 0) {
    flock(file, LOCK_UN);  // A child forked meanwhile would otherwise keep the lock.
    close(file);
  }
  if (error == 0) return;
  described_.clear();
  throw std::system_error(error, std::generic_category(), "cannot write " + path);
}

}  // namespace tracecup::trace
