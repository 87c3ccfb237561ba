// How records name the clients that they are for.
#pragma once

#include <bit>
#include <cstdint>

namespace tracecup {

using ClientSlot = uint8_t;

inline constexpr ClientSlot kMaxClients = 17;

// The client of programs that know only CUPTI's global API.
inline constexpr ClientSlot kClassicClient = 0;

// Small enough to be read and written atomically.
class ClientSet {
 public:
  ClientSet() = default;
  explicit ClientSet(ClientSlot only) { insert(only); }

  bool isEmpty() const { return bits_ == 0; }
  bool contains(ClientSlot slot) const { return (bits_ >> slot & 1U) != 0; }
  void insert(ClientSlot slot) { bits_ |= 1U << slot; }

  // A set is its own iterator: it gives up its lowest member at each step.
  ClientSet begin() const { return *this; }
  static ClientSet end() { return {}; }
  ClientSlot operator*() const { return static_cast<ClientSlot>(std::countr_zero(bits_)); }
  void operator++() { bits_ &= bits_ - 1; }
  bool operator==(const ClientSet&) const = default;

 private:
  unsigned bits_ = 0;
};

}  // namespace tracecup
