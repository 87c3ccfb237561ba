#pragma once

#include "client/client.h"

namespace tracecup::cuda {

inline bool resourceIsWatched(CUpti_CallbackIdResource id) {
  return client::anySubscriberWants(CUPTI_CB_DOMAIN_RESOURCE, id);
}

inline void notifyResource(CUpti_CallbackIdResource id, CUcontext context,
                           CUstream stream = nullptr, void* descriptor = nullptr) {
  const CUpti_ResourceData data{context, {stream}, descriptor};
  client::notifyAll(CUPTI_CB_DOMAIN_RESOURCE, id, &data);
}

}  // namespace tracecup::cuda
