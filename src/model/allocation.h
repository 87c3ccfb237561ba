// The memory that the program has allocated while the library was loaded.
#pragma once

#include <cuda.h>

#include <cstdint>
#include <vector>

#include "model/context.h"

namespace tracecup::model {

struct Allocation {
  enum class Type : uint8_t {
    kDevice,
    kManaged,
    kPinned,  // Also registered host memory.
    kPooled,
    kMapped,
    kArray,  // Also each level of a mipmapped array.
  };

  Type type = Type::kDevice;
  uint64_t address = 0;  // An array's handle.
  uint64_t bytes = 0;
  // False for host memory that is registered read-only, or is a device's registers.
  bool isOrdinary = true;
  // Null for pooled and mapped memory, which belongs to a device and outlives its contexts.
  const Context* owner = nullptr;
  // Tells it from a later allocation at the same address.
  uint64_t serial = 0;
};

// Gives it a serial unless it has one.
void rememberAllocation(Allocation allocation);

// Forgets and returns those that start within the range. Call it before the memory is freed, since
// another thread may get the address at once.
std::vector<Allocation> takeAllocations(uint64_t address, uint64_t bytes = 1);
void forgetAllocationsOf(const Context& context);

// By address.
std::vector<Allocation> allAllocations();

// Mapping memory and loading a library need no context, so some may have been missed unless the
// library was there when the driver started.
bool mayHaveMissedAllocations();
void noteDriverStart();
// Call if a function that allocates or frees could not be patched.
void noteUnpatchedAllocator();

}  // namespace tracecup::model
