#pragma once

#include "client/subscriber.h"

namespace tracecup::intercept {

inline bool resourceIsWatched(CUpti_CallbackIdResource id) {
  return callback::anySubscriberWants(CUPTI_CB_DOMAIN_RESOURCE, id);
}

inline void notifyResource(CUpti_CallbackIdResource id, CUcontext context,
                           CUstream stream = nullptr, void* descriptor = nullptr) {
  const CUpti_ResourceData data{context, {stream}, descriptor};
  callback::notifyAll(CUPTI_CB_DOMAIN_RESOURCE, id, &data);
}

}  // namespace tracecup::intercept
