#pragma once

#include <array>

#include "activity/choice.h"
#include "activity/envelope.h"
#include "activity/records.h"
#include "timing/markers.h"

namespace tracecup::activity {

struct GraphNodes;

// The part of the time between two markers that one record stands for.
struct Share {
  float from = 0;
  float to = 1;
};

// A kernel, copy, memset or graph that has been submitted, and the clients that wait for its
// record.
struct GpuWork {
  struct Recipient {
    Envelope envelope;
    // When the call that submitted it began, on this client's clock.
    uint64_t callStart = 0;
    Choice choice;
  };

  GpuWork() : record{} {}
  GpuWork(const timing::Markers& timedBy, const GpuRecord& untimed)
      : markers(timedBy), record(untimed) {}

  timing::Markers markers;
  GpuRecord record;
  // Of a graph, if its twin ran. Whoever sends or drops the work deletes it.
  GraphNodes* nodes = nullptr;
  Share share;
  // It shares its predecessor's markers, as the parts of a batched copy do.
  bool sharesMarkers = false;
  uint8_t recipientCount = 0;
  // Last and in a union, so that the unused ones are neither copied nor cleared.
  union {
    std::array<Recipient, kMaxClients> recipients;
  };

  std::span<Recipient> activeRecipients() { return {recipients.data(), recipientCount}; }
  size_t usedSize() const {
    return sizeof(GpuWork) - (kMaxClients - recipientCount) * sizeof(Recipient);
  }
};

}  // namespace tracecup::activity
