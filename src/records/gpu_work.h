#pragma once

#include <algorithm>
#include <array>

#include "records/choice.h"
#include "records/envelope.h"
#include "records/layouts.h"
#include "records/open_ranges.h"
#include "timing/polling/operation.h"

namespace tracecup::records {

struct GraphNodes;

// The part of an operation's time that one record stands for.
struct Share {
  float from = 0;
  float to = 1;
  bool isLast = true;
};

// A kernel, copy, memset or graph that has been submitted, and the clients that wait for its
// record.
struct GpuWork {
  struct Recipient {
    Envelope envelope;
    // When the call that submitted it began, on this client's clock.
    uint64_t callStart = 0;
    Choice choice;
    bool wantsStacks = false;
  };

  static constexpr size_t kFewRecipients = 3;
  using Many = std::array<Recipient, kMaxClients>;

  GpuWork() : record{} {}
  GpuWork(timing::Operation* timedBy, const GpuRecord& untimed)
      : operation(timedBy), record(untimed) {}

  // Null if it has no times. Whoever sends or drops the work releases it.
  timing::Operation* operation = nullptr;
  GpuRecord record;
  // Of a graph, if its nodes were timed. Whoever sends or drops the work deletes it.
  GraphNodes* nodes = nullptr;
  Share share;
  OpenRanges ranges;
  uint32_t stack = 0;
  uint8_t recipientCount = 0;
  // All of them, if there are more than fit below. Whoever sends or drops the work deletes it.
  Many* manyRecipients = nullptr;
  // Last and in a union, so that the unused ones are neither copied nor cleared.
  union {
    std::array<Recipient, kFewRecipients> fewRecipients;
  };

  void addRecipient(const Recipient& recipient) {
    if (recipientCount == kFewRecipients) {
      manyRecipients = new Many;
      std::ranges::copy(fewRecipients, manyRecipients->begin());
    }
    ++recipientCount;
    activeRecipients().back() = recipient;
  }
  std::span<Recipient> activeRecipients() {
    return {manyRecipients != nullptr ? manyRecipients->data() : fewRecipients.data(),
            recipientCount};
  }
  size_t usedSize() const {
    const size_t unused = kFewRecipients - (manyRecipients != nullptr ? 0 : recipientCount);
    return sizeof(GpuWork) - unused * sizeof(Recipient);
  }
};

}  // namespace tracecup::records
