// Reads the payloads of one NVTX call by their schemas.
#pragma once

#include <span>
#include <string>

#include "sources/nvtx/payload/types.h"

namespace tracecup::nvtx::payload {

inline constexpr size_t kLongestJson = size_t{8} << 10U;

struct Decoded {
  // An object with a member for each entry, on a line of its own. Empty if there is none.
  std::string json;
  // The entry that names the range or the mark.
  std::string message;
  // Why a payload or a part of one was left out. Null if none was.
  const char* problem = nullptr;
};

Decoded decode(const Types& types, Types::Domain domain, std::span<const Blob> blobs);

}  // namespace tracecup::nvtx::payload
