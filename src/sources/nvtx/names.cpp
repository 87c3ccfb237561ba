#include "sources/nvtx/names.h"

#include "base/diagnostics.h"
#include "base/thread_identity.h"
#include "dispatch/recipients.h"
#include "model/known_streams.h"
#include "sources/nvtx/text.h"

namespace tracecup::nvtx {
namespace {

void report(CUpti_ActivityObjectKind object, const CUpti_ActivityObjectKindId& id,
            const char* name) {
  dispatch::Recipients(CUPTI_ACTIVITY_KIND_NAME)
      .sendStamped(nullptr, 0,
                   records::NameRecord{.objectKind = object, .objectId = id, .name = name});
}

void reportInContext(CUpti_ActivityObjectKind object, const model::Context* context,
                     uint64_t streamId, const char* name) {
  if (context == nullptr)
    return warn(diagnostic::kAnnotationLost,
                "NVTX named a context or stream that does not exist; the name is left out");
  report(object,
         {.dcs = {static_cast<uint32_t>(context->device), context->id,
                  static_cast<uint32_t>(streamId)}},
         name);
}

}  // namespace

void nameThread(uint32_t threadId, const char* name) {
  report(CUPTI_ACTIVITY_OBJECT_THREAD, {.pt = {ThreadIdentity::current().processId, threadId}},
         name);
}

void nameDevice(CUdevice device, const char* name) {
  report(CUPTI_ACTIVITY_OBJECT_DEVICE, {.dcs = {static_cast<uint32_t>(device), 0, 0}}, name);
}

void nameContext(CUcontext handle, const char* name) {
  reportInContext(CUPTI_ACTIVITY_OBJECT_CONTEXT, model::contextOf(handle), 0, name);
}

void nameStream(CUstream handle, const char* name) {
  const auto stream = model::knownStream(model::explicitStream(handle, false));
  reportInContext(CUPTI_ACTIVITY_OBJECT_STREAM, stream ? stream->context : nullptr,
                  stream ? stream->id : 0, name);
}

void nameResource(const nvtxResourceAttributes_t& attributes) {
  const char* name =
      messageOf({.messageType = attributes.messageType, .message = attributes.message});
  const uint64_t value = attributes.identifier.ullValue;
  switch (name != nullptr ? attributes.identifierType : NVTX_RESOURCE_TYPE_UNKNOWN) {
    case NVTX_RESOURCE_TYPE_GENERIC_THREAD_NATIVE:
      return nameThread(static_cast<uint32_t>(value), name);
    case NVTX_RESOURCE_TYPE_CUDA_DEVICE:
    case NVTX_RESOURCE_TYPE_CUDART_DEVICE:
      return nameDevice(static_cast<CUdevice>(value), name);
    case NVTX_RESOURCE_TYPE_CUDA_CONTEXT:
      return nameContext(reinterpret_cast<CUcontext>(value), name);
    case NVTX_RESOURCE_TYPE_CUDA_STREAM:
    case NVTX_RESOURCE_TYPE_CUDART_STREAM:
      return nameStream(reinterpret_cast<CUstream>(value), name);
    default:
      return;
  }
}

}  // namespace tracecup::nvtx
