// CUPTI's Activity API: getting records out.
#include <cupti.h>

#include "client/client.h"
#include "client/outbox.h"
#include "cupti/guarded.h"
#include "cupti/next_record.h"
#include "delivery/flush.h"

using namespace tracecup;
using namespace tracecup::cupti;
using client::Client;

namespace {

struct PlainCallbacks : client::BufferCallbacks {
  void request(uint8_t** start, size_t* size, size_t* maxRecords) const override {
    functions.first(start, size, maxRecords);
  }

  void complete(const client::BufferWriter& filled,
                const records::FieldLayouts* layouts) const override {
    // Its memory may have been another client's buffer.
    if (layouts != nullptr || anyLayoutsAreRemembered()) rememberLayouts(filled, layouts);
    functions.second(nullptr, 0, filled.start(), filled.size(), filled.validSize());
  }

  std::pair<CUpti_BuffersCallbackRequestFunc, CUpti_BuffersCallbackCompleteFunc> functions;
};

}  // namespace

CUptiResult cuptiActivityRegisterCallbacks(CUpti_BuffersCallbackRequestFunc funcBufferRequested,
                                           CUpti_BuffersCallbackCompleteFunc funcBufferCompleted) {
  return guarded([&] {
    if (funcBufferRequested == nullptr || funcBufferCompleted == nullptr)
      return CUPTI_ERROR_INVALID_PARAMETER;
    PlainCallbacks callbacks;
    callbacks.functions = {funcBufferRequested, funcBufferCompleted};
    Client::current().activity.bufferCallbacks = client::BufferCallbacks::kept(callbacks);
    return CUPTI_SUCCESS;
  });
}

CUptiResult cuptiActivityFlushAll(uint32_t flag) {
  // Without buffer callbacks the header promises an error, but NVIDIA's library succeeds, and
  // clients flush before they register.
  return guarded([&] {
    for (const ClientSlot slot : Client::current().peers())
      delivery::flush(slot, (flag & CUPTI_ACTIVITY_FLAG_FLUSH_FORCED) != 0);
    client::sendStateCallbacks();
    return CUPTI_SUCCESS;
  });
}

CUptiResult cuptiActivityFlush(CUcontext /*context*/, uint32_t /*streamId*/, uint32_t flag) {
  return cuptiActivityFlushAll(flag);
}

CUptiResult cuptiActivityFlushPeriod(uint32_t time) {
  for (const ClientSlot slot : Client::current().peers())
    Client::at(slot).activity.deliveryPeriod = time * kMillisecond;
  return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityGetNumDroppedRecords(CUcontext /*context*/, uint32_t /*streamId*/,
                                              size_t* dropped) {
  return answer(dropped, [] { return Client::current().outbox().takeDroppedCount(); });
}

CUptiResult cuptiActivityGetNextRecord(uint8_t* buffer, size_t validBufferSizeBytes,
                                       CUpti_Activity** record) {
  return nextRecord(Client::current().activity.layouts, buffer, validBufferSizeBytes, record);
}
