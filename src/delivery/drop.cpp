#include "delivery/drop.h"

#include "client/outbox.h"
#include "records/graph_nodes.h"

namespace tracecup::activity {
namespace {

size_t recordCountOf(const GpuWork& work, const Choice& choice) {
  if (work.nodes == nullptr || !choice.wantsNodes()) return 1;
  size_t count = 0;
  work.nodes->forEach(work.record.graph, [&](const GpuRecord& record, const auto* /*interval*/) {
    count += choice.kindFor(record.common.kind) != CUPTI_ACTIVITY_KIND_INVALID ? 1 : 0;
  });
  return count;
}

}  // namespace

void drop(const GpuWork& work, const char* cause) {
  const std::unique_ptr<GraphNodes> nodes(work.nodes);
  for (const auto& recipient : std::span(work.recipients.data(), work.recipientCount)) {
    Outbox::of(recipient.envelope.client)
        .countDropped(recordCountOf(work, recipient.choice), cause);
  }
  if (work.operation != nullptr) work.operation->release();
}

}  // namespace tracecup::activity
