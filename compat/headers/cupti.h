// The toolkit's cupti.h, brought up to CUDA 13.0 as far as this project uses it. Every build
// exports the same functions, but writes records in its own toolkit's layouts.
#pragma once

#include_next <cupti.h>
#include <toolkit_has.h>
#include <toolkit_placeholders.h>

// Several subscribers, user-defined records and the newest kinds are built only with these headers.
#define TRACECUP_HAS_NEWEST_CUPTI (CUPTI_API_VERSION >= 130501)

// For a field that an older layout lacks.
#define TRACECUP_SET_FIELD(record, field, value)                    \
  [&](auto& target) {                                               \
    if constexpr (requires { target.field; }) target.field = value; \
  }(record)
#define TRACECUP_FIELD_OR(record, field, fallback) \
  [&](const auto& source) {                        \
    if constexpr (requires { source.field; }) {    \
      return source.field;                         \
    } else {                                       \
      return fallback;                             \
    }                                              \
  }(record)

#if CUDA_VERSION < 13000

#if !TRACECUP_HAS(CUPTI_ACTIVITY_OVERHEAD_ACTIVITY_BUFFER_REQUEST)
#define CUPTI_ACTIVITY_OVERHEAD_ACTIVITY_BUFFER_REQUEST \
  static_cast<CUpti_ActivityOverheadKind>(7 << 16)
#endif
#if !TRACECUP_HAS(CUPTI_ACTIVITY_ATTR_PER_THREAD_ACTIVITY_BUFFER)
#define CUPTI_ACTIVITY_ATTR_PER_THREAD_ACTIVITY_BUFFER static_cast<CUpti_ActivityAttribute>(9)
#endif
#if !TRACECUP_HAS(CUPTI_ACTIVITY_THREAD_ID_TYPE_SIZE)
#define CUPTI_ACTIVITY_THREAD_ID_TYPE_SIZE static_cast<CUpti_ActivityThreadIdType>(2)
#endif

// These lie past the end of their domain, so no client can enable them.
#if !TRACECUP_HAS(CUPTI_CBID_RESOURCE_STREAM_ATTRIBUTE_CHANGED)
#define CUPTI_CBID_RESOURCE_STREAM_ATTRIBUTE_CHANGED static_cast<CUpti_CallbackIdResource>(21)
#endif
#define CUPTI_CBID_RESOURCE_GRAPH_NODE_UPDATED static_cast<CUpti_CallbackIdResource>(22)
#define CUPTI_CBID_RESOURCE_GRAPH_NODE_SET_PARAMS static_cast<CUpti_CallbackIdResource>(23)

struct CUpti_SubscriberParams {
  size_t structSize;
  const char* subscriberName;
  char* oldSubscriberName;
  size_t oldSubscriberSize;
};
#define CUpti_SubscriberParams_STRUCT_SIZE sizeof(CUpti_SubscriberParams)
#define CUPTI_SUBSCRIBER_NAME_MAX_LEN 53
#define CUPTI_OLD_SUBSCRIBER_NAME_MIN_LEN 64

extern "C" {
CUptiResult cuptiActivityEnableAllSyncRecords(uint8_t);
CUptiResult cuptiActivityEnableCudaEventDeviceTimestamps(uint8_t);
CUptiResult cuptiActivityEnableDeviceGraph(uint8_t);
CUptiResult cuptiActivityEnableDriverApi(CUpti_CallbackId, uint8_t);
CUptiResult cuptiActivityEnableRuntimeApi(CUpti_CallbackId, uint8_t);
CUptiResult cuptiGetErrorMessage(CUptiResult, const char**);
CUptiResult cuptiGetGraphExecId(CUgraphExec, uint32_t*);
CUptiResult cuptiSubscribe_v2(CUpti_SubscriberHandle*, CUpti_CallbackFunc, void*,
                              CUpti_SubscriberParams*);
}

#endif
