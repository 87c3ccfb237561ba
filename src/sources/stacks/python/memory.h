// The two ways to read an interpreter's objects.
#pragma once

#include <array>
#include <cstring>

#include "sources/stacks/python/interpreter.h"

namespace tracecup::stacks::python {

// For what the calling thread's own frames keep alive.
struct OwnMemory {
  static void read(Address from, void* to, size_t size) {
    std::memcpy(to, reinterpret_cast<const void*>(from), size);
  }
};

// For what another thread may free at any moment. What is not mapped reads as zeros.
class ChangingMemory {
 public:
  // A seccomp filter may forbid it.
  static bool isAllowed();

  void read(Address from, void* to, size_t size);
  // Pages are copied whole, since frames lie side by side. This drops the copies.
  void refresh() { addresses_ = {}; }

 private:
  static constexpr size_t kPage = 4096;
  static constexpr size_t kPages = 16;

  std::array<Address, kPages> addresses_{};
  std::array<std::array<std::byte, kPage>, kPages> pages_{};
};

template <typename Value = Address, typename Memory>
Value load(Memory& memory, Address address) {
  Value value{};
  memory.read(address, &value, sizeof value);
  return value;
}

}  // namespace tracecup::stacks::python
