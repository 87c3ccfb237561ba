#pragma once

#include <cupti.h>

#include <array>
#include <atomic>
#include <cstdint>
#include <optional>

#include "base/flag_set.h"

namespace tracecup::client {

using KindSet = FlagSet<CUPTI_ACTIVITY_KIND_COUNT>;

// The kinds that one client has switched for single contexts. Reading takes no lock.
class ContextChoices {
 public:
  static constexpr size_t kMostContexts = 128;

  // Nothing if the context follows the client's global choice.
  std::optional<bool> find(uint32_t contextId, CUpti_ActivityKind kind) const {
    for (size_t i = 0, used = used_; i < used; ++i) {
      const Entry& entry = entries_[i];
      if (entry.contextId == contextId && entry.chosen.test(kind)) return entry.enabled.test(kind);
    }
    return std::nullopt;
  }
  // The same, for the calling thread's current context.
  std::optional<bool> findHere(CUpti_ActivityKind kind) const {
    return used_ == 0 ? std::nullopt : findInCurrentContext(kind);
  }
  bool enablesAnywhere(CUpti_ActivityKind kind) const;

  // False if too many living contexts have choices already.
  bool choose(uint32_t contextId, CUpti_ActivityKind kind, bool enabled);
  void forgetKind(CUpti_ActivityKind kind);
  void forgetContext(uint32_t contextId);
  void forgetAll();

 private:
  struct Entry {
    void clear();

    std::atomic<uint32_t> contextId = 0;  // 0 while it is free.
    KindSet chosen;
    KindSet enabled;
  };

  [[gnu::noinline]] std::optional<bool> findInCurrentContext(CUpti_ActivityKind kind) const;

  std::atomic<size_t> used_ = 0;
  std::array<Entry, kMostContexts> entries_{};
};

}  // namespace tracecup::client
