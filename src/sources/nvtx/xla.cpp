#include "sources/nvtx/xla.h"

#include <algorithm>
#include <atomic>
#include <string_view>

#include "base/diagnostics.h"
#include "client/client.h"
#include "dispatch/gates.h"
#include "sources/nvtx/payloads.h"

namespace tracecup::nvtx {
namespace {

constinit std::atomic<bool> xlaHasDomain = false;

// A subscriber of CUPTI's own kind, which would not get what XLA sends to NVTX.
bool missesAnnotations(const client::Client& each) {
  return (each.slot() == kClassicClient || each.isOfSubscription()) &&
         each.subscriber.handle() != nullptr &&
         !each.activity.wantsAnywhere(CUPTI_ACTIVITY_KIND_MARKER) &&
         !each.subscriber.wantsAny(CUPTI_CB_DOMAIN_NVTX);
}

}  // namespace

bool mayCreateDomain(const char* name) {
  if (name == nullptr || name != std::string_view("TSL")) return true;
  if (!dispatch::isWanted(CUPTI_ACTIVITY_KIND_MARKER) &&
      !client::anySubscriberWants(CUPTI_CB_DOMAIN_NVTX, CUPTI_CBID_NVTX_nvtxDomainRangePushEx))
    return false;
  xlaHasDomain = true;
  warnIfJaxLosesAnnotations();
  return true;
}

void warnIfJaxLosesAnnotations() {
  // Of all profilers, only the recorder takes payloads.
  if (xlaHasDomain && anyClientTakesPayloads() &&
      std::ranges::any_of(client::Client::all(), missesAnnotations)) {
    diagnose(Severity::kUrgentWarning, diagnostic::kAnnotationsDiverted,
             "this process's own JAX profile will lack its annotations, because XLA sends them to "
             "NVTX while tracecup traces that; use tracecup run -t cuda, or tracecup exec");
  }
}

}  // namespace tracecup::nvtx
