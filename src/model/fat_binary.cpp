#include "model/fat_binary.h"

#include <fatbinary_section.h>
#include <lz4.h>
#include <zstd.h>

namespace tracecup::model {
namespace {

struct Header {
  uint32_t magic;
  uint16_t version;
  uint16_t headerSize;
  uint64_t entriesSize;
};

struct Entry {
  uint16_t kind;
  uint16_t version;
  uint32_t headerSize;
  uint64_t paddedSize;
  uint32_t packedSize;
  uint32_t unused1;
  uint32_t unused2;
  uint32_t capability;
  uint64_t unused3;
  uint64_t flags;
  uint64_t unused4;
  uint64_t unpackedSize;
};

constexpr uint32_t kMagic = 0xBA55ED50;
constexpr uint16_t kPtxEntry = 1;
constexpr uint16_t kCubinEntry = 2;
constexpr uint64_t kPackedWithLz4 = 0x2000;
constexpr uint64_t kPackedWithZstd = 0x8000;
constexpr uint64_t kLargestEntry = uint64_t{1} << 30U;

// A cubin runs on later GPUs of the same major version, and PTX on all later ones.
bool runsOn(const Entry& entry, uint32_t capability) {
  return entry.capability <= capability &&
         (entry.kind == kPtxEntry || entry.capability / 10 == capability / 10);
}

std::vector<std::byte> unpack(const Entry& entry, Bytes payload) {
  if ((entry.flags & (kPackedWithLz4 | kPackedWithZstd)) == 0)
    return {payload.begin(), payload.end()};
  if (entry.packedSize > payload.size() || entry.unpackedSize > kLargestEntry) return {};
  std::vector<std::byte> code(entry.unpackedSize);
  const size_t written =
      (entry.flags & kPackedWithZstd) != 0
          ? ZSTD_decompress(code.data(), code.size(), payload.data(), entry.packedSize)
          : static_cast<size_t>(LZ4_decompress_safe(
                reinterpret_cast<const char*>(payload.data()), reinterpret_cast<char*>(code.data()),
                static_cast<int>(entry.packedSize), static_cast<int>(code.size())));
  if (written != code.size()) code.clear();
  return code;
}

bool startsWith(const void* image, uint32_t magic) {
  // Not memcmp: PTX text may be shorter than the magic number, which has no zero byte.
  return std::strncmp(static_cast<const char*>(image), reinterpret_cast<const char*>(&magic),
                      sizeof magic) == 0;
}

std::vector<std::byte> bestEntry(Bytes fatBinary, uint16_t kind, int capability) {
  if (fatBinary.size() < sizeof(Header)) return {};
  Entry best{};
  Bytes bestPayload;
  for (size_t offset = readAt<Header>(fatBinary, 0).headerSize;
       slice(fatBinary, offset, sizeof(Entry));) {
    const auto entry = readAt<Entry>(fatBinary, offset);
    const auto payload = slice(fatBinary, offset + entry.headerSize, entry.paddedSize);
    if (!payload || entry.headerSize < sizeof(Entry)) break;
    if (entry.kind == kind && runsOn(entry, static_cast<uint32_t>(capability)) &&
        entry.capability >= best.capability) {
      best = entry;
      bestPayload = *payload;
    }
    offset += entry.headerSize + entry.paddedSize;
  }
  return unpack(best, bestPayload);
}

}  // namespace

Bytes fatBinaryAt(const void* image) {
  if (startsWith(image, FATBINC_MAGIC))
    image = static_cast<const __fatBinC_Wrapper_t*>(image)->data;
  if (image == nullptr || !startsWith(image, kMagic)) return {};
  const auto* start = static_cast<const std::byte*>(image);
  const auto header = readAt<Header>({start, sizeof(Header)}, 0);
  return {start, header.headerSize + header.entriesSize};
}

std::vector<std::byte> cubinFor(Bytes fatBinary, int capability) {
  return bestEntry(fatBinary, kCubinEntry, capability);
}

std::vector<std::byte> ptxFor(Bytes fatBinary, int capability) {
  return bestEntry(fatBinary, kPtxEntry, capability);
}

}  // namespace tracecup::model
