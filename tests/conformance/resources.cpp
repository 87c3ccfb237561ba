#include "account.h"
#include "describe/describe.h"
#include "support/workspace.h"

namespace conformance {
namespace {

CUresult createStream(unsigned flags, int priority) {
  CUstream stream = nullptr;
  uint32_t id = 0;
  const CUresult result = cuStreamCreateWithPriority(&stream, flags, priority);
  REQUIRE(cuptiGetStreamId(nullptr, stream, &id));
  label("stream", id);
  return result;
}

void resources() {
  recordKinds(
      {CUPTI_ACTIVITY_KIND_DEVICE, CUPTI_ACTIVITY_KIND_CONTEXT, CUPTI_ACTIVITY_KIND_STREAM});
  watchResources(watchDomains({}), {CUPTI_CBID_RESOURCE_CU_INIT_FINISHED});
  CUcontext context = nullptr;
  STEP(cuInit(0));
  STEP(cuInit(0));
  STEP(cuCtxCreate(&context, nullptr, 0, 0));
  STEP(createStream(CU_STREAM_DEFAULT, 0));
  STEP(createStream(CU_STREAM_NON_BLOCKING, -1));
  STEP(cuCtxDestroy(context));
  STEP(cuDevicePrimaryCtxRetain(&context, 0));
  STEP(cuDevicePrimaryCtxRetain(&context, 0));
}

void driverStart() {
  recordKinds({CUPTI_ACTIVITY_KIND_DRIVER});
  watchResources(watchDomains({CUPTI_CB_DOMAIN_DRIVER_API}),
                 {CUPTI_CBID_RESOURCE_CU_INIT_FINISHED});
  int number = 0;
  STEP(cuDriverGetVersion(&number));
  STEP(cuDeviceGetCount(&number));
  STEP(cuInit(0));
  STEP(cuInit(0));
}

void dump() {
  CUcontext context = nullptr;
  REQUIRE(cuInit(0));
  REQUIRE(cuCtxCreate(&context, nullptr, 0, 0));
  REQUIRE(createStream(CU_STREAM_NON_BLOCKING, -1));
  recordKinds({});
  for (const auto kind : {CUPTI_ACTIVITY_KIND_DEVICE, CUPTI_ACTIVITY_KIND_CONTEXT,
                          CUPTI_ACTIVITY_KIND_STREAM, CUPTI_ACTIVITY_KIND_MEMSET}) {
    const std::string number = std::to_string(kind);
    runStep("enable " + number, [&] { return cuptiActivityEnable(kind); });
    REQUIRE(cuptiActivityDisable(kind));
    runStep("enable and dump " + number, [&] { return cuptiActivityEnableAndDump(kind); });
  }
  STEP(createStream(CU_STREAM_DEFAULT, 0));
  STEP(cuptiActivityEnableAndDump(CUPTI_ACTIVITY_KIND_CONTEXT));
  STEP(cuptiActivityEnableAndDump(CUPTI_ACTIVITY_KIND_INVALID));
}

const Scenario kResources("resources", resources);
const Scenario kDriverStart("driver_start", driverStart);
const Scenario kDump("dump", dump);

}  // namespace
}  // namespace conformance
