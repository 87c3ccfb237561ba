#pragma once

#include <cstdint>
#include <span>

namespace tracecup::patch {

// Maps writable pages no further than `reach` from `address`. Empty if there is no room.
std::span<uint8_t> mapNear(const void* address, size_t size, size_t reach);

}  // namespace tracecup::patch
