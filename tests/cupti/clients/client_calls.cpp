#include "cupti/clients/client_calls.h"

#include <algorithm>
#include <chrono>

Ids idsNamed(CUpti_CallbackDomain api, std::initializer_list<std::string_view> prefixes) {
  const CUpti_CallbackId end = api == CUPTI_CB_DOMAIN_DRIVER_API
                                   ? CUpti_CallbackId{CUPTI_DRIVER_TRACE_CBID_SIZE}
                                   : CUpti_CallbackId{CUPTI_RUNTIME_TRACE_CBID_SIZE};
  Ids ids;
  for (CUpti_CallbackId id = 1; id < end; ++id) {
    const char* name = "";
    EXPECT_OK(cuptiGetCallbackName(api, id, &name)) << id;
    const auto begins = [name](auto prefix) { return std::string_view(name).starts_with(prefix); };
    if (std::any_of(prefixes.begin(), prefixes.end(), begins)) ids.push_back(id);
  }
  EXPECT_GE(ids.size(), prefixes.size());
  return ids;
}

void setCallbacks(bool enabled, const Listener& listener, CUpti_CallbackDomain domain,
                  const Ids& ids) {
  for (const CUpti_CallbackId id : ids) {
    EXPECT_OK(cuptiEnableCallback(enabled, listener.handle, domain, id)) << domain << " " << id;
  }
}

void setFlagAttribute(CUpti_ActivityAttribute attribute, bool enabled) {
  uint8_t value = enabled ? 1 : 0;
  size_t size = sizeof value;
  EXPECT_OK(cuptiActivitySetAttribute(attribute, &size, &value)) << attribute;
}

void disableKinds(std::initializer_list<CUpti_ActivityKind> kinds) {
  for (const CUpti_ActivityKind kind : kinds) EXPECT_OK(cuptiActivityDisable(kind)) << kind;
}

uint64_t ticks() {
  const std::chrono::nanoseconds now = std::chrono::steady_clock::now().time_since_epoch();
  return now.count() * 5 / 2;
}

uint32_t idOf(CUgraph graph) {
  uint32_t id = 0;
  EXPECT_OK(cuptiGetGraphId(graph, &id));
  return id;
}

uint32_t idOf(CUgraphExec executable) {
  uint32_t id = 0;
  EXPECT_OK(cuptiGetGraphExecId(executable, &id));
  return id;
}

uint64_t idOf(CUgraphNode node) {
  uint64_t id = 0;
  EXPECT_OK(cuptiGetGraphNodeId(node, &id));
  return id;
}

const CUpti_GraphData& graphDataOf(const void* resourceData) {
  const auto* resource = static_cast<const CUpti_ResourceData*>(resourceData);
  return *static_cast<const CUpti_GraphData*>(resource->resourceDescriptor);
}
