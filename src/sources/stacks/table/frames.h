// Every stack that the process has shown, as a tree. A stack is named by the id of its innermost
// frame, and 0 is the empty one. Nothing is ever forgotten.
#pragma once

#include <tracecup/tracecup.h>

#include <bit>
#include <cstdint>
#include <unordered_map>

namespace tracecup::stacks {

using StackId = uint32_t;

// The stack that `frame` makes on top of its caller. Its texts must be interned. 0 once the table
// is full.
StackId push(const TracecupFrame& frame);
// Null for an unknown id. It takes no lock, so it works while the process is dying.
const TracecupFrame* frameOf(StackId id);

// Call when code has gone, since other code may get its addresses.
void forgetAddresses();

constexpr uint64_t mix(uint64_t hash, uint64_t word) {
  return (std::rotl(hash, 29) ^ word) * 0x9E3779B97F4A7C15;
}

// What one thread has learnt about addresses.
template <typename Value>
class Memo {
 public:
  // Null if it is not known. Valid until the next call.
  const Value* find(uint64_t key);
  const Value& add(uint64_t key, const Value& value) { return known_[key] = value; }

 private:
  std::unordered_map<uint64_t, Value> known_;
  uint64_t epoch_ = 0;
};

// Changes with each forgetAddresses().
uint64_t addressEpoch();

template <typename Value>
const Value* Memo<Value>::find(uint64_t key) {
  constexpr size_t kMostKnown = size_t{1} << 18U;
  if (const uint64_t now = addressEpoch(); now != epoch_ || known_.size() > kMostKnown) {
    known_ = {};
    epoch_ = now;
  }
  const auto found = known_.find(key);
  return found != known_.end() ? &found->second : nullptr;
}

}  // namespace tracecup::stacks
