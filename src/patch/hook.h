// What is to happen in place of a function, or before it.
#pragma once

#include <atomic>
#include <bit>
#include <string>

#include "patch/shared_object.h"

namespace tracecup::patch {

// An extra first parameter that tells a shared handler which hook called it. It travels in a
// floating-point register, so the other arguments stay where the caller put them.
struct Tag {
  double bits;

  template <typename T>
  T& as() const {
    return *std::bit_cast<T*>(bits);
  }
};

enum class HookKind {
  // While `*gate` is true, or if there is no gate, `handler(Tag, arguments...)` runs instead.
  kWrap,
  // `handler()` runs, then the function itself, which still sees its own caller's address.
  // The function may take integers, pointers and floating-point numbers.
  kPrecede,
  // `handler(arguments...)` runs instead.
  kReplace,
};

struct Hook {
  HookKind kind = HookKind::kWrap;
  FunctionCode target;
  void* handler = nullptr;
  const std::atomic<bool>* gate = nullptr;
  const void* tag = nullptr;
  // Set, before any call is diverted, to an address that runs the function as it was.
  void** original = nullptr;
  // Why the hook was not installed. Empty if it was.
  std::string refusal;
};

}  // namespace tracecup::patch
