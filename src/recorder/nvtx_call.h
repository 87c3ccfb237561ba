#pragma once

#include <cupti.h>

#include <string>

namespace tracecup::recorder {

// What the recorder needs to know of an NVTX call. Its pointers are valid during the callback.
struct NvtxCall {
  enum Action : uint8_t { kOther, kPush, kPop, kStart, kEnd, kCreateDomain, kRegisterString };

  // Whether `message` is the handle of a registered string.
  bool hasRegisteredMessage() const;
  // The message in UTF-8. Empty if there is none, or if it is registered.
  std::string text() const;

  Action action = kOther;
  const void* domain = nullptr;
  // An nvtxMessageType_t.
  int32_t messageType = 0;
  const void* message = nullptr;
  // Of a start/end range.
  uint64_t rangeId = 0;
  // The new domain, or the newly registered string.
  const void* createdHandle = nullptr;
};

NvtxCall decodeNvtxCall(CUpti_CallbackId id, const CUpti_NvtxData& data);

}  // namespace tracecup::recorder
