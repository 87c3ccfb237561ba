// What programs pass to NVTX's payload extension. Older toolkits have no header for it.
#pragma once

#include <cstddef>
#include <cstdint>

namespace tracecup::nvtx::payload {

// The payloadType of attributes whose value points at Blobs, and whose reserved0 counts them.
inline constexpr auto kInAttributes = static_cast<int32_t>(0xDFBD0009);

struct Blob {
  uint64_t schemaId;
  size_t size;
  const void* bytes;
};

// Ids below these are types that need no schema.
inline constexpr uint64_t kFirstStaticId = uint64_t{1} << 24U;
inline constexpr uint64_t kFirstDynamicId = uint64_t{1} << 32U;
// A blob that is only pointed into, and one of plain bytes.
inline constexpr uint64_t kReferencedBlob = 1022;
inline constexpr uint64_t kRawBlob = 1023;

struct GivenEntry {
  static constexpr uint64_t kPointer = 1U << 1U;
  static constexpr uint64_t kOffsetFromBase = 1U << 2U;
  static constexpr uint64_t kOffsetFromHere = 1U << 3U;
  static constexpr uint64_t kDeepCopy = 1U << 8U;
  static constexpr uint64_t kHidden = 1U << 9U;

  enum class Array : uint8_t { kNo, kFixed, kZeroTerminated, kLengthInEntry, kLengthInBlob };
  Array array() const { return static_cast<Array>(flags >> 4U & 7U); }
  bool isMessage() const { return (flags >> 10U & 3U) == 1; }

  uint64_t flags;
  uint64_t type;
  const char* name;
  const char* description;
  // A length, or the index of what holds the length or selects a union's member.
  uint64_t detail;
  // After the first entry, 0 leaves it to the rules of alignment.
  uint64_t offset;
  const void* semantics;
  const void* reserved;
};

struct GivenSchema {
  // The bits of `present`.
  static constexpr uint64_t kHasName = 1U << 1U;
  static constexpr uint64_t kHasSize = 1U << 6U;
  static constexpr uint64_t kHasPacking = 1U << 7U;
  static constexpr uint64_t kHasId = 1U << 8U;
  // Its `form`, where that is not a struct.
  static constexpr uint64_t kUnion = 3;
  static constexpr uint64_t kUnionWithSelector = 4;

  uint64_t present;
  const char* name;
  uint64_t form;
  uint64_t flags;
  const GivenEntry* entries;
  size_t entryCount;
  size_t size;
  size_t packing;
  uint64_t id;
};

struct GivenEnumerator {
  const char* name;
  uint64_t value;
  int8_t isFlag;
};

struct GivenEnum {
  static constexpr uint64_t kHasName = 1U << 1U;
  static constexpr uint64_t kHasId = 1U << 5U;

  uint64_t present;
  const char* name;
  const GivenEnumerator* entries;
  size_t entryCount;
  size_t size;
  uint64_t id;
};

}  // namespace tracecup::nvtx::payload
