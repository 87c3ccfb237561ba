#include "sources/nvtx/extensions.h"

#include <array>
#include <utility>

#include "base/diagnostics.h"
#include "sources/nvtx/hooks.h"

namespace tracecup::nvtx {
namespace {

constexpr uint16_t kPayloadModule = 2;
// The upper byte of the compatibility id. Its versions only add functions.
constexpr uint16_t kPayloadMajorVersion = 1;

// A subscriber may read it unchecked.
constexpr nvtxEventAttributes_t kUnnamed{.version = NVTX_VERSION,
                                         .size = sizeof(nvtxEventAttributes_t),
                                         .messageType = NVTX_MESSAGE_TYPE_ASCII,
                                         .message = {""}};

// Each acts as the core call without a payload does, so that subscribers' stacks stay in step too.
void markWithPayload(nvtxDomainHandle_t domain, const void* /*payloads*/, size_t /*count*/) {
  coreCalls().mark(domain, &kUnnamed);
}

int pushWithPayload(nvtxDomainHandle_t domain, const void* /*payloads*/, size_t /*count*/) {
  return coreCalls().push(domain, &kUnnamed);
}

int popWithPayload(nvtxDomainHandle_t domain, const void* /*payloads*/, size_t /*count*/) {
  return coreCalls().pop(domain);
}

nvtxRangeId_t startWithPayload(nvtxDomainHandle_t domain, const void* /*payloads*/,
                               size_t /*count*/) {
  return coreCalls().start(domain, &kUnnamed);
}

void endWithPayload(nvtxDomainHandle_t domain, nvtxRangeId_t id, const void* /*payloads*/,
                    size_t /*count*/) {
  coreCalls().end(domain, id);
}

}  // namespace

void installExtension(const ExtensionModule& module) {
  warn(diagnostic::kNotSupported,
       "NVTX's extensions, such as structured payloads and counters, are not recorded; marks and "
       "ranges are");
  const bool isPayloads = module.structSize >= sizeof module && module.moduleId == kPayloadModule &&
                          module.compatibilityId >> 8U == kPayloadMajorVersion;
  if (!isPayloads || module.tableCount == 0) return;
  const std::array<std::pair<size_t, intptr_t>, 5> bySlot{
      {{2, reinterpret_cast<intptr_t>(&markWithPayload)},
       {3, reinterpret_cast<intptr_t>(&pushWithPayload)},
       {4, reinterpret_cast<intptr_t>(&popWithPayload)},
       {5, reinterpret_cast<intptr_t>(&startWithPayload)},
       {6, reinterpret_cast<intptr_t>(&endWithPayload)}}};
  const ExtensionModule::Table& table = module.tables[0];
  for (const auto& [slot, function] : bySlot) {
    if (slot < table.size) table.functions[slot] = function;
  }
}

}  // namespace tracecup::nvtx
