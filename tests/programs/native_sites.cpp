// Launches from several places of optimised code. Each launch's grid is the line of its site.
#include <alloca.h>

#include <thread>

#include "support/workspace.h"

namespace {

[[gnu::always_inline]] inline void inlined(support::Workspace& w, unsigned caller) {
  cuLaunchKernel(w.incrementKernel, __LINE__, caller, 1, 1, 1, 1, 0, nullptr, w.arguments(), {});
  w.count = 1;
}

// Its frame's size varies, so the same caller is not always in the same place.
[[gnu::noinline]] void padded(support::Workspace& w, size_t bytes, unsigned caller) {
  static_cast<volatile char*>(alloca(bytes))[0] = 0;
  inlined(w, caller);
}

[[gnu::noinline]] void step(support::Workspace& w, size_t turn) {
  inlined(w, __LINE__);
  padded(w, 16 + turn % 3 * 64, __LINE__);
  w.count = 1;
  padded(w, 16 + turn % 2 * 64, __LINE__);
  w.count = 1;
}

}  // namespace

int main() try {
  support::Workspace w;
  for (size_t turn = 0; turn < 12; ++turn) step(w, turn);
  std::jthread([&] { cuCtxSetCurrent(w.context), step(w, 0); }).join();
  return cuCtxSynchronize();
} catch (const std::exception&) {
  return 1;
}
