// DEVICE, CONTEXT and STREAM records.
#pragma once

#include "dispatch/recipients.h"
#include "model/known_streams.h"

namespace tracecup::cuda {

void reportDevices(const dispatch::Recipients& recipients);
void reportDeviceAttributes(const dispatch::Recipients& recipients);
void reportGreenContext(const model::Context& context, CUgreenCtx green);
void reportContext(const dispatch::Recipients& recipients, const model::Context& context);
void reportStream(const dispatch::Recipients& recipients, const model::KnownStream& stream,
                  uint32_t correlationId);

// Nothing if the driver does not describe it.
std::optional<model::KnownStream> legacyStreamOf(const model::Context& context);

// Gives one client the records of what exists now, if `kind` is one of the three.
void reportExisting(CUpti_ActivityKind kind, ClientSlot client);

}  // namespace tracecup::cuda
