// A tool that the driver loads inside cuInit. It says when it is told that the driver has started.
#include <cupti.h>

#include <cstdio>

extern "C" int InitializeInjection() {
  const auto report = [](void*, CUpti_CallbackDomain, CUpti_CallbackId, const void*) {
    std::fputs("injection: the driver has started\n", stderr);
  };
  CUpti_SubscriberHandle subscriber = nullptr;
  cuptiSubscribe(&subscriber, report, nullptr);
  cuptiEnableCallback(1, subscriber, CUPTI_CB_DOMAIN_RESOURCE,
                      CUPTI_CBID_RESOURCE_CU_INIT_FINISHED);
  return 1;
}
