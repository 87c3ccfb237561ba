// A patch whose effect is easy to see.
#pragma once

#include "patch/install.h"

using IntFunction = int(int);

namespace tracecup::patch {

struct Doubler {
  void* original = nullptr;

  static int handle(Tag tag, int value) {
    return 2 * reinterpret_cast<IntFunction*>(tag.as<Doubler>().original)(value);
  }

  Hook hookOn(IntFunction* function, size_t size, const std::atomic<bool>* gate) {
    return {.target = {reinterpret_cast<uint8_t*>(function), size},
            .handler = reinterpret_cast<void*>(&handle),
            .gate = gate,
            .tag = this,
            .original = &original};
  }
};

// Returns the refusal, if any.
inline std::string doubleResultOf(IntFunction* function, size_t size,
                                  const std::atomic<bool>* gate = nullptr) {
  auto* doubler = new Doubler;  // Patches are never removed.
  Hook hook = doubler->hookOn(function, size, gate);
  install({&hook, 1});
  return hook.refusal;
}

}  // namespace tracecup::patch
