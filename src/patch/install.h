// Diverts calls by overwriting a function's first instructions with a jump to a small stub.
#pragma once

#include <cstdint>
#include <functional>
#include <span>

#include "patch/hook.h"

namespace tracecup::patch {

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
