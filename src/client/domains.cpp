#include "client/domains.h"

#include <array>

namespace tracecup::client {
namespace {

constexpr std::array<const char*, CUPTI_DRIVER_TRACE_CBID_SIZE> kDriverNames{
#include "driver_names.inc"
};

constexpr std::array<const char*, CUPTI_RUNTIME_TRACE_CBID_SIZE> kRuntimeNames{
#include "runtime_names.inc"
};

}  // namespace

CUpti_CallbackId idCount(CUpti_CallbackDomain domain) {
  switch (domain) {
    case CUPTI_CB_DOMAIN_DRIVER_API:
      return CUPTI_DRIVER_TRACE_CBID_SIZE;
    case CUPTI_CB_DOMAIN_RUNTIME_API:
      return CUPTI_RUNTIME_TRACE_CBID_SIZE;
    case CUPTI_CB_DOMAIN_RESOURCE:
      return CUPTI_CBID_RESOURCE_SIZE;
    case CUPTI_CB_DOMAIN_SYNCHRONIZE:
      return CUPTI_CBID_SYNCHRONIZE_SIZE;
    case CUPTI_CB_DOMAIN_NVTX:
      return CUPTI_CBID_NVTX_SIZE;
#if TRACECUP_HAS(CUPTI_CB_DOMAIN_STATE)
    case CUPTI_CB_DOMAIN_STATE:
      return CUPTI_CBID_STATE_SIZE;
#endif
    default:
      return 0;
  }
}

const char* callbackName(CUpti_CallbackDomain domain, CUpti_CallbackId id) {
  if (id >= idCount(domain)) return nullptr;
  if (domain == CUPTI_CB_DOMAIN_DRIVER_API) return kDriverNames[id];
  return domain == CUPTI_CB_DOMAIN_RUNTIME_API ? kRuntimeNames[id] : nullptr;
}

}  // namespace tracecup::client
