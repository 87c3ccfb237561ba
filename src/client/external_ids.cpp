#include "client/external_ids.h"

#include <vector>

#include "base/per_thread.h"

namespace tracecup::client {
namespace {

struct Stacks {
  uint32_t generation = 0;
  std::array<std::vector<uint64_t>, records::ExternalIds::kKinds> byKind;
};

auto& stacksOf(const ActivityState& activity) {
  Stacks& stacks = PerThread<std::array<Stacks, kMaxClients>>::get()[activity.slot()];
  if (stacks.generation != activity.generation()) stacks = {activity.generation(), {}};
  return stacks.byKind;
}

}  // namespace

bool pushExternalId(const ActivityState& activity, CUpti_ExternalCorrelationKind kind,
                    uint64_t id) {
  std::vector<uint64_t>& stack = stacksOf(activity).at(kind);
  if (stack.size() == kMaxExternalIdDepth) return false;
  stack.push_back(id);
  return true;
}

std::optional<uint64_t> popExternalId(const ActivityState& activity,
                                      CUpti_ExternalCorrelationKind kind) {
  std::vector<uint64_t>& stack = stacksOf(activity).at(kind);
  if (stack.empty()) return std::nullopt;
  const uint64_t id = stack.back();
  stack.pop_back();
  return id;
}

records::Envelope envelopeFor(const ActivityState& activity, uint32_t correlationId) {
  records::Envelope envelope{activity.slot(), activity.generation(), correlationId, {}};
  if (correlationId == 0 || !activity.wantsHere(CUPTI_ACTIVITY_KIND_EXTERNAL_CORRELATION)) {
    return envelope;
  }
  const auto& stacks = stacksOf(activity);
  for (size_t kind = 0; kind < stacks.size(); ++kind) {
    if (stacks[kind].empty()) continue;
    envelope.externalIds.presentKinds |= 1U << kind;
    envelope.externalIds.byKind[kind] = stacks[kind].back();
  }
  return envelope;
}

}  // namespace tracecup::client
