// Diverts calls by overwriting a function's first instructions with a jump to a small stub.
#pragma once

#include <atomic>
#include <bit>
#include <functional>
#include <span>
#include <string>

#include "patch/module.h"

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
  // The function may take integer and pointer arguments only.
  kPrecede,
  // `handler(arguments...)` runs instead.
  kReplace,
};

struct Hook {
  HookKind kind = HookKind::kWrap;
  Function target;
  void* handler = nullptr;
  const std::atomic<bool>* gate = nullptr;
  const void* tag = nullptr;
  // Set, before any call is diverted, to an address that runs the function as it was.
  void** original = nullptr;
  // Why the hook was not installed. Empty if it was.
  std::string refusal;
};

// The memory that holds the stubs of one installation. Release it only after the patched code has
// been unmapped.
struct Stubs {
  std::span<uint8_t> memory;

  void release() const;
};

// Installs hooks on functions of one module, while other threads may be running them. Their stubs
// lie in the order of the hooks.
Stubs install(std::span<Hook> hooks);

// The hooks that `installs` installs take effect when it ends. Each installation would otherwise
// pause the other threads anew, which takes milliseconds if there are many.
void installTogether(const std::function<void()>& installs);

// Whether a patched function still starts with a jump, ours or a later patcher's. It stops doing so
// when its module is loaded afresh.
bool isDiverted(const uint8_t* entry);

}  // namespace tracecup::patch
