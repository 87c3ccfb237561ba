#pragma once

#include <cupti.h>

#include <array>
#include <cstdint>

#include "records/client_slot.h"

namespace tracecup::records {

// The top of each of a thread's external-correlation stacks.
struct ExternalIds {
  static constexpr size_t kKinds = CUPTI_EXTERNAL_CORRELATION_KIND_SIZE;

  uint32_t presentKinds = 0;  // A bit for each kind.
  std::array<uint64_t, kKinds> byKind{};
};

// Travels with a record from the thread that made it to one client's buffer.
struct Envelope {
  ClientSlot client = 0;
  // Records from before the client's last Finalize are stale.
  uint32_t generation = 0;
  uint32_t correlationId = 0;
  ExternalIds externalIds;
};

}  // namespace tracecup::records
