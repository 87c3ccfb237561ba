#include "sources/nvtx/payloads.h"

#include <cstring>

#include "base/diagnostics.h"
#include "base/text/format.h"
#include "dispatch/recipients.h"

namespace tracecup::nvtx {
namespace {

bool wantsPayloads(const client::ActivityState& activity) {
  return activity.wantsNvtxPayloads && activity.wantsHere(CUPTI_ACTIVITY_KIND_MARKER);
}

}  // namespace

// A forked child has its parent's schemas, since nobody registers them again.
payload::Types& payloadTypes() {
  static auto* const kTypes = new payload::Types;
  return *kTypes;
}

std::span<const payload::Blob> blobsIn(const nvtxEventAttributes_t& attributes) {
  const auto* blobs = reinterpret_cast<const payload::Blob*>(attributes.payload.ullValue);
  if (attributes.payloadType != payload::kInAttributes || blobs == nullptr) return {};
  return {blobs, static_cast<size_t>(std::max(attributes.reserved0, 0))};
}

payload::Decoded decodePayloads(nvtxDomainHandle_t domain, std::span<const payload::Blob> blobs) {
  payload::Decoded decoded = payload::decode(payloadTypes(), domain, blobs);
  if (decoded.problem != nullptr && payloadsAreWanted()) {
    warn(diagnostic::kAnnotationLost,
         formatted("all or part of an NVTX payload is left out, because {}", decoded.problem));
  }
  return decoded;
}

bool payloadsAreWanted() {
  return std::ranges::any_of(client::Client::all(), [](const client::Client& each) {
    return wantsPayloads(each.activity);
  });
}

bool anyClientTakesPayloads() {
  return std::ranges::any_of(client::Client::all(), [](const client::Client& each) {
    return each.activity.wantsNvtxPayloads.load();
  });
}

void reportPayloads(uint64_t markerId, const std::string& json) {
  if (json.empty()) return;
  // The text ends with a zero, and the record on a whole word.
  const size_t words = (sizeof(TracecupNvtxPayloads) + json.size()) / sizeof(uint64_t) + 1;
  std::vector<std::byte> record(words * sizeof(uint64_t));
  const TracecupNvtxPayloads header{TRACECUP_ACTIVITY_KIND_NVTX_PAYLOADS,
                                    static_cast<uint32_t>(record.size()),
                                    static_cast<uint32_t>(markerId)};
  std::memcpy(record.data(), &header, sizeof header);
  std::memcpy(&record[sizeof header], json.data(), json.size());
  for (const client::Client& each : client::Client::all()) {
    if (wantsPayloads(each.activity) && markerId > each.activity.lastSkippedRange)
      delivery::Producer::current().add(client::envelopeFor(each.activity, 0), record);
  }
}

}  // namespace tracecup::nvtx
