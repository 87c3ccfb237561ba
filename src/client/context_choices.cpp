#include "client/context_choices.h"

#include <algorithm>
#include <mutex>

#include "base/per_process.h"
#include "model/context.h"

namespace tracecup::client {
namespace {

struct WriteLock {
  std::mutex mutex;
};

}  // namespace

void ContextChoices::Entry::clear() {
  chosen.setAll(false);
  contextId = 0;
}

std::optional<bool> ContextChoices::findInCurrentContext(CUpti_ActivityKind kind) const {
  const model::Context* context = model::currentContext();
  return context != nullptr ? find(context->id, kind) : std::nullopt;
}

bool ContextChoices::enablesAnywhere(CUpti_ActivityKind kind) const {
  return std::any_of(entries_.begin(), entries_.begin() + used_, [&](const Entry& entry) {
    return entry.chosen.test(kind) && entry.enabled.test(kind);
  });
}

bool ContextChoices::choose(uint32_t contextId, CUpti_ActivityKind kind, bool enabled) {
  const std::lock_guard lock(perProcess<WriteLock>().mutex);
  const auto entryOf = [&](uint32_t id) {
    return std::find_if(entries_.begin(), entries_.end(),
                        [&](const Entry& entry) { return entry.contextId == id; });
  };
  auto* entry = entryOf(contextId);
  if (entry == entries_.end()) entry = entryOf(0);
  if (entry == entries_.end()) return false;
  entry->contextId = contextId;
  entry->enabled.set(kind, enabled);
  entry->chosen.set(kind, true);
  used_ = std::max<size_t>(used_, entry - entries_.begin() + 1);
  return true;
}

void ContextChoices::forgetKind(CUpti_ActivityKind kind) {
  for (size_t i = 0; i < used_; ++i) entries_[i].chosen.set(kind, false);
}

void ContextChoices::forgetContext(uint32_t contextId) {
  const std::lock_guard lock(perProcess<WriteLock>().mutex);
  for (size_t i = 0; i < used_; ++i) {
    if (entries_[i].contextId == contextId) entries_[i].clear();
  }
}

void ContextChoices::forgetAll() {
  const std::lock_guard lock(perProcess<WriteLock>().mutex);
  for (size_t i = 0; i < used_; ++i) entries_[i].clear();
  used_ = 0;
}

}  // namespace tracecup::client
