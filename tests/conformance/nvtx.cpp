#include <nvtx3/nvToolsExtCuda.h>
#include <nvtx3/nvToolsExtCudaRt.h>
#include <cstdlib>

#include "account.h"
#include "bench/native/checkpoint_library.h"
#include "support/workspace.h"

namespace conformance {
namespace {

#define VOID_STEP(...) runStep(#__VA_ARGS__, [&] { return __VA_ARGS__, 0; })

struct Annotated : support::Workspace {
  Annotated() {
    // NOLINTNEXTLINE(concurrency-mt-unsafe): nothing else changes the environment.
    setenv("NVTX_INJECTION64_PATH", tracecup::bench::loadedCuptiPath().c_str(), 1);
    recordKinds(
        {CUPTI_ACTIVITY_KIND_MARKER, CUPTI_ACTIVITY_KIND_MARKER_DATA, CUPTI_ACTIVITY_KIND_NAME});
    watchDomains({CUPTI_CB_DOMAIN_NVTX});
  }
};

nvtxEventAttributes_t saying(const char* message) {
  nvtxEventAttributes_t attributes{NVTX_VERSION, NVTX_EVENT_ATTRIB_STRUCT_SIZE};
  attributes.messageType = NVTX_MESSAGE_TYPE_ASCII;
  attributes.message.ascii = message;
  return attributes;
}

void inDomains(nvtxEventAttributes_t rich) {
  nvtxDomainHandle_t domain = nullptr;
  nvtxRangeId_t range = 0;
  VOID_STEP(domain = nvtxDomainCreateA("engine"));
  VOID_STEP(nvtxDomainMarkEx(domain, &rich));
  VOID_STEP(nvtxDomainMarkEx(nullptr, &rich));
  VOID_STEP(rich.message.registered = nvtxDomainRegisterStringA(domain, "registered"));
  rich.messageType = NVTX_MESSAGE_TYPE_REGISTERED;
  VOID_STEP(range = nvtxDomainRangeStartEx(domain, &rich));
  VOID_STEP(nvtxDomainRangeEnd(domain, range));
  STEP(nvtxRangePushA("default"));
  STEP(nvtxDomainRangePushEx(domain, &rich));
  STEP(nvtxRangePop());
  STEP(nvtxDomainRangePop(domain));
  STEP(nvtxDomainCreateA("engine") == domain);
  VOID_STEP(nvtxDomainDestroy(domain));
}

void nvtxMarkers() {
  const Annotated annotated;
  const nvtxEventAttributes_t plain = saying("plain");
  nvtxEventAttributes_t rich = saying("rich");
  rich.category = 7;
  rich.colorType = NVTX_COLOR_ARGB;
  rich.color = 0xFF00AA55;
  rich.payloadType = NVTX_PAYLOAD_TYPE_UNSIGNED_INT64;
  rich.payload.ullValue = 42;
  nvtxRangeId_t first = 0;
  nvtxRangeId_t second = 0;
  VOID_STEP(nvtxMarkA("mark"));
  VOID_STEP(nvtxMarkEx(&plain));
  VOID_STEP(nvtxMarkEx(&rich));
  VOID_STEP(first = nvtxRangeStartA("first"));
  VOID_STEP(second = nvtxRangeStartEx(&rich));
  VOID_STEP(nvtxRangeEnd(first));
  VOID_STEP(nvtxRangeEnd(second));
  STEP(nvtxRangePushA("outer"));
  STEP(nvtxRangePushEx(&rich));
  STEP(nvtxRangePop());
  STEP(nvtxRangePop());
  inDomains(rich);
  STEP(nvtxRangePop());
}

void nvtxPayloads() {
  const Annotated annotated;
  nvtxEventAttributes_t attributes = saying("payload");
  const auto markWith = [&](nvtxPayloadType_t type, decltype(attributes.payload) payload) {
    attributes.payloadType = type;
    attributes.payload = payload;
    nvtxMarkEx(&attributes);
  };
  VOID_STEP(markWith(NVTX_PAYLOAD_TYPE_INT64, {.llValue = -2}));
  VOID_STEP(markWith(NVTX_PAYLOAD_TYPE_DOUBLE, {.dValue = 1.5}));
  VOID_STEP(markWith(NVTX_PAYLOAD_TYPE_UNSIGNED_INT32, {.uiValue = 3}));
  VOID_STEP(markWith(NVTX_PAYLOAD_TYPE_INT32, {.iValue = -4}));
  VOID_STEP(markWith(NVTX_PAYLOAD_TYPE_FLOAT, {.fValue = 2.5F}));
  attributes.messageType = NVTX_MESSAGE_UNKNOWN;
  VOID_STEP(markWith(NVTX_PAYLOAD_UNKNOWN, {}));
}

void nvtxNames() {
  const Annotated w;
  CUevent event = nullptr;
  REQUIRE(cuEventCreate(&event, 0));
  VOID_STEP(nvtxNameOsThreadA(1234, "thread"));
  VOID_STEP(nvtxNameCuDeviceA(0, "device"));
  VOID_STEP(nvtxNameCuContextA(w.context, "context"));
  VOID_STEP(nvtxNameCuStreamA(w.stream, "stream"));
  VOID_STEP(nvtxNameCudaDeviceA(0, "runtime device"));
  VOID_STEP(nvtxNameCudaStreamA(w.stream, "runtime stream"));
  VOID_STEP(nvtxNameCuEventA(event, "event"));
  VOID_STEP(nvtxNameCudaEventA(event, "runtime event"));
  VOID_STEP(nvtxNameCategoryA(7, "category"));
  VOID_STEP(nvtxDomainNameCategoryA(nullptr, 7, "category"));
  VOID_STEP(nvtxNameCuStreamA(nullptr, "default stream"));
}

const Scenario kNvtxMarkers("nvtx_markers", nvtxMarkers);
const Scenario kNvtxPayloads("nvtx_payloads", nvtxPayloads);
const Scenario kNvtxNames("nvtx_names", nvtxNames);

}  // namespace
}  // namespace conformance
