#pragma once

#include "client/activity_state.h"
#include "records/envelope.h"

#include <optional>

namespace tracecup::client {

// Each thread has a stack for each client and kind. Finalize empties a client's.
inline constexpr size_t kMaxExternalIdDepth = size_t{1} << 20U;

// False if the stack is full.
bool pushExternalId(const ActivityState& activity, CUpti_ExternalCorrelationKind kind, uint64_t id);
std::optional<uint64_t> popExternalId(const ActivityState& activity,
                                      CUpti_ExternalCorrelationKind kind);

// Addresses a record that this thread makes now. Pass 0 for one that belongs to no call.
records::Envelope envelopeFor(const ActivityState& activity, uint32_t correlationId);

}  // namespace tracecup::client
