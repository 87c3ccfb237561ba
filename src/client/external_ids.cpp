#include "client/external_ids.h"

#include <vector>

#include "base/per_thread.h"

namespace tracecup::activity {
namespace {

struct Stacks {
  uint32_t generation = 0;
  std::array<std::vector<uint64_t>, ExternalIds::kKinds> byKind;
};

auto& stacksOf(const Recording& recording) {
  Stacks& stacks = PerThread<std::array<Stacks, kMaxClients>>::get()[recording.slot()];
  if (stacks.generation != recording.generation()) stacks = {recording.generation(), {}};
  return stacks.byKind;
}

}  // namespace

bool pushExternalId(const Recording& recording, CUpti_ExternalCorrelationKind kind, uint64_t id) {
  std::vector<uint64_t>& stack = stacksOf(recording).at(kind);
  if (stack.size() == kMaxExternalIdDepth) return false;
  stack.push_back(id);
  return true;
}

std::optional<uint64_t> popExternalId(const Recording& recording,
                                      CUpti_ExternalCorrelationKind kind) {
  std::vector<uint64_t>& stack = stacksOf(recording).at(kind);
  if (stack.empty()) return std::nullopt;
  const uint64_t id = stack.back();
  stack.pop_back();
  return id;
}

Envelope envelopeFor(const Recording& recording, uint32_t correlationId) {
  Envelope envelope{recording.slot(), recording.generation(), correlationId, {}};
  if (correlationId == 0 || !recording.wantsHere(CUPTI_ACTIVITY_KIND_EXTERNAL_CORRELATION)) {
    return envelope;
  }
  const auto& stacks = stacksOf(recording);
  for (size_t kind = 0; kind < stacks.size(); ++kind) {
    if (stacks[kind].empty()) continue;
    envelope.externalIds.presentKinds |= 1U << kind;
    envelope.externalIds.byKind[kind] = stacks[kind].back();
  }
  return envelope;
}

}  // namespace tracecup::activity
