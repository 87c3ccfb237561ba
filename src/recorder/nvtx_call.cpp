#include "recorder/nvtx_call.h"

#define NVTX_NO_IMPL
#include <nvtx3/nvToolsExt.h>
#include <utf8.h>

#include <algorithm>
#include <array>
#include <iterator>

namespace tracecup::recorder {
namespace {

enum MessageArgument : uint8_t { kNoMessage, kAscii, kWide, kAttributes };

// A function takes its domain first, if it takes one, and then its message or range id.
struct NvtxSignature {
  CUpti_CallbackId id;
  NvtxCall::Action action;
  bool takesDomain;
  MessageArgument message;
};

constexpr auto kNvtxSignatures = std::to_array<NvtxSignature>({
    {CUPTI_CBID_NVTX_nvtxRangePushA, NvtxCall::kPush, false, kAscii},
    {CUPTI_CBID_NVTX_nvtxRangePushW, NvtxCall::kPush, false, kWide},
    {CUPTI_CBID_NVTX_nvtxRangePushEx, NvtxCall::kPush, false, kAttributes},
    {CUPTI_CBID_NVTX_nvtxDomainRangePushEx, NvtxCall::kPush, true, kAttributes},
    {CUPTI_CBID_NVTX_nvtxRangePop, NvtxCall::kPop, false, kNoMessage},
    {CUPTI_CBID_NVTX_nvtxDomainRangePop, NvtxCall::kPop, true, kNoMessage},
    {CUPTI_CBID_NVTX_nvtxRangeStartA, NvtxCall::kStart, false, kAscii},
    {CUPTI_CBID_NVTX_nvtxRangeStartW, NvtxCall::kStart, false, kWide},
    {CUPTI_CBID_NVTX_nvtxRangeStartEx, NvtxCall::kStart, false, kAttributes},
    {CUPTI_CBID_NVTX_nvtxDomainRangeStartEx, NvtxCall::kStart, true, kAttributes},
    {CUPTI_CBID_NVTX_nvtxRangeEnd, NvtxCall::kEnd, false, kNoMessage},
    {CUPTI_CBID_NVTX_nvtxDomainRangeEnd, NvtxCall::kEnd, true, kNoMessage},
    {CUPTI_CBID_NVTX_nvtxDomainCreateA, NvtxCall::kCreateDomain, false, kAscii},
    {CUPTI_CBID_NVTX_nvtxDomainCreateW, NvtxCall::kCreateDomain, false, kWide},
    {CUPTI_CBID_NVTX_nvtxDomainRegisterStringA, NvtxCall::kRegisterString, true, kAscii},
    {CUPTI_CBID_NVTX_nvtxDomainRegisterStringW, NvtxCall::kRegisterString, true, kWide},
});

// Each of CUPTI's `_params` structs for NVTX is the call's arguments in order, a word each.
template <typename T>
T argumentOf(const CUpti_NvtxData& data, size_t index) {
  return static_cast<const T*>(data.functionParams)[index];
}

template <typename T>
T resultOf(const CUpti_NvtxData& data) {
  return data.functionReturnValue != nullptr ? *static_cast<const T*>(data.functionReturnValue)
                                             : T();
}

void setMessage(NvtxCall& call, MessageArgument kind, const void* argument) {
  if (kind != kAttributes) {
    call.messageType = kind == kAscii ? NVTX_MESSAGE_TYPE_ASCII : NVTX_MESSAGE_TYPE_UNICODE;
    call.message = argument;
  } else if (const auto* attributes = static_cast<const nvtxEventAttributes_t*>(argument)) {
    call.messageType = attributes->messageType;
    call.message = attributes->message.ascii;
  }
}

}  // namespace

bool NvtxCall::hasRegisteredMessage() const { return messageType == NVTX_MESSAGE_TYPE_REGISTERED; }

std::string NvtxCall::text() const try {
  if (message == nullptr) return "";
  if (messageType == NVTX_MESSAGE_TYPE_ASCII) return static_cast<const char*>(message);
  if (messageType != NVTX_MESSAGE_TYPE_UNICODE) return "";
  const std::wstring_view wide = static_cast<const wchar_t*>(message);
  std::string converted;
  utf8::utf32to8(wide.begin(), wide.end(), std::back_inserter(converted));
  return converted;
} catch (const utf8::exception&) {
  return "";
}

NvtxCall decodeNvtxCall(CUpti_CallbackId id, const CUpti_NvtxData& data) {
  const auto* signature = std::find_if(kNvtxSignatures.begin(), kNvtxSignatures.end(),
                                       [&](const NvtxSignature& each) { return each.id == id; });
  if (signature == kNvtxSignatures.end()) return {};
  NvtxCall call{signature->action};
  if (signature->takesDomain) call.domain = argumentOf<const void*>(data, 0);
  const size_t next = signature->takesDomain ? 1 : 0;
  if (signature->message != kNoMessage)
    setMessage(call, signature->message, argumentOf<const void*>(data, next));
  if (call.action == NvtxCall::kStart) call.rangeId = resultOf<nvtxRangeId_t>(data);
  if (call.action == NvtxCall::kEnd) call.rangeId = argumentOf<nvtxRangeId_t>(data, next);
  if (call.action == NvtxCall::kCreateDomain || call.action == NvtxCall::kRegisterString)
    call.createdHandle = resultOf<const void*>(data);
  return call;
}

}  // namespace tracecup::recorder
