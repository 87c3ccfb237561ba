// CUPTI's Activity API: getting records out.
#include <cupti.h>

#include "client/buffer_writer.h"
#include "client/client.h"
#include "client/outbox.h"
#include "cupti/guarded.h"
#include "delivery/flush.h"
#include "records/layouts.h"

using namespace tracecup;
using namespace tracecup::cupti;
using client::Client;

CUptiResult cuptiActivityRegisterCallbacks(CUpti_BuffersCallbackRequestFunc funcBufferRequested,
                                           CUpti_BuffersCallbackCompleteFunc funcBufferCompleted) {
  if (funcBufferRequested == nullptr || funcBufferCompleted == nullptr) {
    return remembered(CUPTI_ERROR_INVALID_PARAMETER);
  }
  client::ActivityState& activity = Client::current().activity;
  activity.completeBuffer = funcBufferCompleted;
  activity.requestBuffer = funcBufferRequested;
  return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityFlushAll(uint32_t flag) {
  // Without buffer callbacks the header promises an error, but NVIDIA's library succeeds, and
  // clients flush before they register.
  return guarded([&] {
    delivery::flush(Client::current().slot(), (flag & CUPTI_ACTIVITY_FLAG_FLUSH_FORCED) != 0);
    client::sendStateCallbacks();
    return CUPTI_SUCCESS;
  });
}

CUptiResult cuptiActivityFlush(CUcontext /*context*/, uint32_t /*streamId*/, uint32_t flag) {
  return cuptiActivityFlushAll(flag);
}

CUptiResult cuptiActivityFlushPeriod(uint32_t time) {
  Client::current().activity.deliveryPeriod = time * kMillisecond;
  return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityGetNumDroppedRecords(CUcontext /*context*/, uint32_t /*streamId*/,
                                              size_t* dropped) {
  return answer(dropped, [] { return Client::current().outbox().takeDroppedCount(); });
}

CUptiResult cuptiActivityGetNextRecord(uint8_t* buffer, size_t validBufferSizeBytes,
                                       CUpti_Activity** record) {
  if (buffer == nullptr || record == nullptr) return remembered(CUPTI_ERROR_INVALID_PARAMETER);
  size_t offset = client::BufferWriter::leadingPadding(buffer);
  if (*record != nullptr) {
    offset = reinterpret_cast<uintptr_t>(*record) - reinterpret_cast<uintptr_t>(buffer);
    if (offset >= validBufferSizeBytes) return remembered(CUPTI_ERROR_INVALID_PARAMETER);
    const size_t size = records::recordSize((*record)->kind);
    if (size == 0) return remembered(CUPTI_ERROR_INVALID_KIND);
    offset += size;
  }
  // The end of a buffer is no error, so it is not remembered as the last one.
  if (offset + sizeof(CUpti_Activity) > validBufferSizeBytes) {
    *record = nullptr;
    return CUPTI_ERROR_MAX_LIMIT_REACHED;
  }
  auto* next = reinterpret_cast<CUpti_Activity*>(buffer + offset);
  const size_t size = records::recordSize(next->kind);
  if (size == 0 || offset + size > validBufferSizeBytes)
    return remembered(CUPTI_ERROR_INVALID_KIND);
  *record = next;
  return CUPTI_SUCCESS;
}
