#include "sources/nvtx/extensions.h"

#include <array>
#include <utility>

#include "base/diagnostics.h"
#include "dispatch/gates.h"
#include "sources/nvtx/hooks.h"
#include "sources/nvtx/markers.h"
#include "sources/nvtx/payloads.h"

namespace tracecup::nvtx {
namespace {

constexpr uint16_t kPayloadModule = 2;
// The upper byte of the compatibility id. Its versions only add functions.
constexpr uint16_t kPayloadMajorVersion = 1;

using payload::Blob;

template <typename Given>
uint64_t registerType(nvtxDomainHandle_t domain, const Given* given) try {
  const uint64_t id = given != nullptr ? payloadTypes().add(domain, *given) : 0;
  if (id == 0 && payloadsAreWanted())
    warn(diagnostic::kAnnotationLost,
         "an NVTX schema is refused, because it is incomplete, or nested over 32 deep");
  return id;
} catch (const std::bad_alloc&) {
  return 0;
}

std::string messageIn(nvtxDomainHandle_t domain, const Blob* blobs, size_t count) try {
  if (blobs == nullptr || dispatch::subscribersTo({CUPTI_CB_DOMAIN_NVTX}).isEmpty()) return "";
  return payload::decode(payloadTypes(), domain, {blobs, count}).message;
} catch (const std::bad_alloc&) {
  return "";
}

// Each of these acts as the core call does, so that subscribers' stacks stay in step too.
template <auto CoreCalls::*Call>
auto beginWithPayloads(nvtxDomainHandle_t domain, const Blob* blobs, size_t count) {
  // Subscribers know ranges by their messages, and may read those unchecked.
  const std::string message = messageIn(domain, blobs, count);
  const nvtxEventAttributes_t attributes{.version = NVTX_VERSION,
                                         .size = sizeof attributes,
                                         .payloadType = payload::kInAttributes,
                                         .reserved0 = static_cast<int32_t>(count),
                                         .payload = {reinterpret_cast<uintptr_t>(blobs)},
                                         .messageType = NVTX_MESSAGE_TYPE_ASCII,
                                         .message = {message.c_str()}};
  return (coreCalls().*Call)(domain, &attributes);
}

void addPayloadsTo(nvtxRangeId_t id, nvtxDomainHandle_t domain, const Blob* blobs,
                   size_t count) try {
  if (id != 0 && blobs != nullptr && payloadsAreWanted())
    reportPayloads(id, decodePayloads(domain, {blobs, count}).json);
} catch (const std::bad_alloc&) {
  warn(diagnostic::kOutOfMemory, "an NVTX payload is left out, because memory ran out");
}

int popWithPayloads(nvtxDomainHandle_t domain, const Blob* blobs, size_t count) {
  addPayloadsTo(innermostRange(domain), domain, blobs, count);
  return coreCalls().pop(domain);
}

void endWithPayloads(nvtxDomainHandle_t domain, nvtxRangeId_t id, const Blob* blobs, size_t count) {
  addPayloadsTo(id, domain, blobs, count);
  coreCalls().end(domain, id);
}

void refuseDeferredEvents() {
  warn(diagnostic::kNotSupported, "NVTX's deferred events are not recorded");
}

}  // namespace

void installExtension(const ExtensionModule& module) {
  const bool isPayloads = module.structSize >= sizeof module && module.moduleId == kPayloadModule &&
                          module.compatibilityId >> 8U == kPayloadMajorVersion;
  if (!isPayloads || module.tableCount == 0) {
    return warn(diagnostic::kNotSupported,
                "of NVTX's extensions only payloads are recorded, and not counters or memory");
  }
  const std::array<std::pair<size_t, intptr_t>, 9> bySlot{
      {{0, reinterpret_cast<intptr_t>(&registerType<payload::GivenSchema>)},
       {1, reinterpret_cast<intptr_t>(&registerType<payload::GivenEnum>)},
       {2, reinterpret_cast<intptr_t>(&beginWithPayloads<&CoreCalls::mark>)},
       {3, reinterpret_cast<intptr_t>(&beginWithPayloads<&CoreCalls::push>)},
       {4, reinterpret_cast<intptr_t>(&popWithPayloads)},
       {5, reinterpret_cast<intptr_t>(&beginWithPayloads<&CoreCalls::start>)},
       {6, reinterpret_cast<intptr_t>(&endWithPayloads)},
       {16, reinterpret_cast<intptr_t>(&refuseDeferredEvents)},
       {17, reinterpret_cast<intptr_t>(&refuseDeferredEvents)}}};
  const ExtensionModule::Table& table = module.tables[0];
  for (const auto& [slot, function] : bySlot) {
    if (slot < table.size) table.functions[slot] = function;
  }
}

}  // namespace tracecup::nvtx
