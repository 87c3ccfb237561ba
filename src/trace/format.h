// A trace file is a Perfetto protobuf trace of track events. This has its framing and field
// numbers.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace tracecup::trace {

inline constexpr uint32_t kFormatVersion = 3;
// The oldest that is read. Its chunks are plain packets, and each is a series of its own.
inline constexpr uint32_t kUncompressedFormat = 2;

// Field numbers from Perfetto's perfetto_trace.proto.
namespace field {
enum Trace : uint32_t { kPacket = 1 };
enum Packet : uint32_t {
  kTimestamp = 8,
  kSequenceId = 10,
  kTrackEvent = 11,
  kInternedData = 12,
  kSequenceFlags = 13,
  kCompressedPackets = 50,
  kTrackDescriptor = 60,
  // Our own fields, which Perfetto skips. The first names a series' process.
  kOrigin = 9901,
  kTrailer = 9902,
};
enum Origin : uint32_t { kOriginPid = 1, kBegan, kProgram, kHost, kRank, kRanks, kProcessId };
enum TrackDescriptor : uint32_t {
  kUuid = 1,
  kTrackName = 2,
  kProcess = 3,
  kThread = 4,
  kParent = 5,
  kCounterDescriptor = 8
};
enum ProcessOrThread : uint32_t { kPid = 1, kTid = 2, kThreadName = 5, kProcessName = 6 };
enum TrackEvent : uint32_t {
  kCategoryIid = 3,
  kAnnotation = 4,
  kType = 9,
  kNameIid = 10,
  kTrackUuid = 11,
  kCounterValue = 30,
  kFlowId = 47,
};
enum Annotation : uint32_t {
  kAnnotationNameIid = 1,
  kUintValue = 3,

  kStringValueIid = 17
};
enum InternedData : uint32_t {
  kCategories = 1,
  kEventNames = 2,
  kAnnotationNames = 3,
  kAnnotationStrings = 29
};
enum InternedString : uint32_t { kIid = 1, kText = 2 };
}  // namespace field

enum EventType : uint32_t { kSliceBegin = 1, kSliceEnd = 2, kInstant = 3, kCounterSample = 4 };
enum SequenceFlag : uint32_t { kStateCleared = 1, kNeedsState = 2 };

// From its high bits to its low, a track's uuid holds its process's id, its kind in two bits, and
// its own id in this many bits.
inline constexpr unsigned kTrackIdBits = 40;
inline constexpr uint32_t kProcessIdLimit = 1U << 22U;
enum class TrackKind : uint8_t { kProcess, kThread, kNamed, kCounter };

// Far above anything the writer makes, and low enough that a damaged length cannot exhaust memory.
inline constexpr uint32_t kLargestChunk = 64U << 20U;

// The packet that precedes each chunk.
struct Frame {
  // A packet of 47 bytes: Perfetto's synchronisation marker, then 24 bytes in our field 9900.
  static constexpr std::string_view kStart{
      "\x0A\x2F"
      "\xA2\x02\x10\x82\x47\x7A\x76\xB2\x8D\x42\xBA\x81\xDC\x33\x32\x6D\x57\xA0\x79"
      "\xE2\xEA\x04\x18"};
  static constexpr size_t kSize = kStart.size() + 24;

  // Returns the chunk with its frame in front.
  static std::string around(std::string_view chunk, uint64_t run,
                            uint32_t version = kFormatVersion);
  // Nothing unless the bytes start with a whole frame.
  static std::optional<Frame> parse(std::string_view bytes);
  bool matches(std::string_view chunk) const;

  uint32_t version = kFormatVersion;
  uint32_t size = 0;
  // The run's id, which is the same in all files that one run writes.
  uint64_t run = 0;
  uint64_t checksum = 0;
};

// For tables of names, which can be thousands of characters long.
struct TextHash {
  using is_transparent = void;
  size_t operator()(std::string_view text) const;
};

inline constexpr uint64_t kMillisecond = 1'000'000;
inline constexpr uint64_t kSecond = 1000 * kMillisecond;

// The wall clock, in nanoseconds.
uint64_t now();

}  // namespace tracecup::trace
