#include "account.h"
#include "support/workspace.h"

namespace conformance {
namespace {

void lifetimes() {
  watchResources(watchDomains({CUPTI_CB_DOMAIN_DRIVER_API}),
                 {CUPTI_CBID_RESOURCE_CONTEXT_CREATED, CUPTI_CBID_RESOURCE_CONTEXT_DESTROY_STARTING,
                  CUPTI_CBID_RESOURCE_STREAM_CREATED, CUPTI_CBID_RESOURCE_STREAM_DESTROY_STARTING});
  CUcontext context = nullptr;
  CUstream stream = nullptr;
  REQUIRE(cuInit(0));
  STEP(cuCtxCreate(&context, nullptr, 0, 0));
  STEP(cuStreamCreate(&stream, CU_STREAM_DEFAULT));
  STEP(cuStreamDestroy(stream));
  STEP(cuStreamCreateWithPriority(&stream, CU_STREAM_NON_BLOCKING, -1));
  STEP(cuCtxDestroy(context));
  STEP(cuDevicePrimaryCtxRetain(&context, 0));
  STEP(cuDevicePrimaryCtxRetain(&context, 0));
  STEP(cuDevicePrimaryCtxRelease(0));
  STEP(cuDevicePrimaryCtxReset(0));
  STEP(cuDevicePrimaryCtxRelease(0));
  STEP(cuDevicePrimaryCtxRetain(&context, 0));
  STEP(cuDevicePrimaryCtxRelease(0));
}

const Scenario kLifetimes("lifetimes", lifetimes);

}  // namespace
}  // namespace conformance
