#include "delivery/drop.h"

#include "client/client.h"
#include "records/graph_nodes.h"

namespace tracecup::delivery {
namespace {

size_t recordCountOf(const records::GpuWork& work, const records::Choice& choice) {
  if (work.nodes == nullptr || !choice.wantsNodes()) return 1;
  size_t count = 0;
  work.nodes->forEach(work.record.graph, [&](const records::GpuRecord& record, uint32_t /*stack*/,
                                             const auto* /*interval*/) {
    count += choice.kindFor(record.common.kind) != CUPTI_ACTIVITY_KIND_INVALID ? 1 : 0;
  });
  return count;
}

}  // namespace

void drop(records::GpuWork& work, const char* cause) {
  const std::unique_ptr<records::GraphNodes> nodes(work.nodes);
  const std::unique_ptr<records::GpuWork::Many> recipients(work.manyRecipients);
  for (const auto& recipient : work.activeRecipients()) {
    client::Client::at(recipient.envelope.client)
        .outbox()
        .countDropped(recordCountOf(work, recipient.choice), cause);
  }
  if (work.operation != nullptr) work.operation->release();
}

}  // namespace tracecup::delivery
