// The payloads of NVTX's marks and ranges, as records of tracecup's own kind.
#pragma once

#include <span>

#include "sources/nvtx/payload/decoder.h"
#include "sources/nvtx/types.h"

namespace tracecup::nvtx {

payload::Types& payloadTypes();

// Empty unless they have the extension's kind of payload.
std::span<const payload::Blob> blobsIn(const nvtxEventAttributes_t& attributes);

// With a diagnostic for any that cannot be read.
payload::Decoded decodePayloads(nvtxDomainHandle_t domain, std::span<const payload::Blob> blobs);

bool payloadsAreWanted();
// Now, or once it enables MARKER.
bool anyClientTakesPayloads();
// For the clients that get the markers with that id.
void reportPayloads(uint64_t markerId, const std::string& json);

}  // namespace tracecup::nvtx
