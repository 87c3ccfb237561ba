// dl_iterate_phdr, made safe against fork. The C library does not reset its lock in a child, so a
// fork during one of our walks would leave the child's next dlsym waiting for ever.
#pragma once

#include <link.h>

namespace tracecup::patch {

// Holds up any fork in another thread for as long as it lives.
class ForkDelay {
 public:
  ForkDelay();
  ~ForkDelay();
  ForkDelay(const ForkDelay&) = delete;
  ForkDelay& operator=(const ForkDelay&) = delete;
};

// `visit` returns whether to go on, and must not throw.
template <typename Visit>
void forEachLoadedModule(Visit visit) {
  const ForkDelay delay;
  const auto thunk = [](dl_phdr_info* info, size_t /*size*/, void* data) {
    const bool goOn = (*static_cast<Visit*>(data))(*info);
    return goOn ? 0 : 1;
  };
  dl_iterate_phdr(thunk, &visit);
}

}  // namespace tracecup::patch
