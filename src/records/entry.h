// The form that records have in a ring and in an outbox's queue. Most need only the header, which
// keeps an API record within a cache line.
#pragma once

#include <cstring>
#include <span>

#include "records/envelope.h"

namespace tracecup::records {

enum class EntryType : uint8_t {
  kRecord,         // A finished record follows the header.
  kRecordWithIds,  // Its Envelope comes first.
  kRun,            // Several finished records follow, each of the size of an API record.
  kGpuWork,        // A GpuWork follows, without its unused recipients.
};

struct EntryHeader {
  static EntryHeader of(const std::byte* entry) {
    EntryHeader header{};
    std::memcpy(&header, entry, sizeof header);
    return header;
  }

  // Of the entry for a finished record.
  static EntryHeader of(const Envelope& envelope, std::span<const std::byte> record) {
    const bool hasIds = envelope.externalIds.presentKinds != 0;
    const size_t size = sizeof(EntryHeader) + (hasIds ? sizeof envelope : 0) + record.size();
    return {static_cast<uint16_t>(size), hasIds ? EntryType::kRecordWithIds : EntryType::kRecord,
            envelope.client, envelope.generation};
  }

  uint16_t size;  // Of the whole entry.
  EntryType type;
  ClientSlot client;
  uint32_t generation;
};

inline void writeEntry(std::byte* entry, const Envelope& envelope,
                       std::span<const std::byte> record) {
  const EntryHeader header = EntryHeader::of(envelope, record);
  std::memcpy(entry, &header, sizeof header);
  if (header.type == EntryType::kRecordWithIds)
    std::memcpy(entry + sizeof header, &envelope, sizeof envelope);
  std::memcpy(entry + header.size - record.size(), record.data(), record.size());
}

}  // namespace tracecup::records
