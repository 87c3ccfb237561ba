#include "recorder/nvtx_watch.h"

#define NVTX_NO_IMPL
#include <nvtx3/nvToolsExt.h>
#include <unistd.h>

#include <filesystem>

namespace tracecup::recorder {
namespace {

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

}  // namespace

struct NvtxWatch::Call {
  enum Action : uint8_t { kOther, kPush, kPop, kStart, kEnd, kCreateDomain, kRegisterString };

  void setMessage(const nvtxEventAttributes_t* attributes) {
    if (attributes == nullptr) return;
    messageType = attributes->messageType;
    message = attributes->message.ascii;
  }

  std::string text() const try {
    if (message == nullptr) return "";
    if (messageType == NVTX_MESSAGE_TYPE_ASCII) return static_cast<const char*>(message);
    if (messageType != NVTX_MESSAGE_TYPE_UNICODE) return "";
    // The standard library's one conversion to UTF-8 that needs no locale.
    const std::wstring_view wide = static_cast<const wchar_t*>(message);
    return std::filesystem::path(std::u32string(wide.begin(), wide.end()));
  } catch (const std::filesystem::filesystem_error&) {
    return "";
  }

  Action action = kOther;
  int32_t messageType = NVTX_MESSAGE_UNKNOWN;
  const void* message = nullptr;
  const void* domain = nullptr;
  uint64_t rangeId = 0;
};

NvtxWatch::NvtxWatch(const trace::RunSettings& run)
    : hasTrigger_(run.trigger == trace::Trigger::kNvtx) {
  const size_t at = run.nvtxTrigger.rfind('@');
  message_ = run.nvtxTrigger.substr(0, at);
  if (at != std::string::npos) domain_ = run.nvtxTrigger.substr(at + 1);
}

// A function's name says what it does, whether it takes a domain, and how it takes its message.
NvtxWatch::Call NvtxWatch::describe(const CUpti_NvtxData& data) {
  std::string_view name = data.functionName;
  const auto take = [&](std::string_view part) {
    if (!name.starts_with(part)) return false;
    name.remove_prefix(part.size());
    return true;
  };
  Call call;
  const bool hasDomain = take("nvtx") && take("Domain");
  if (take("RangePush")) {
    call.action = Call::kPush;
  } else if (take("RangePop")) {
    call.action = Call::kPop;
  } else if (take("RangeStart")) {
    call.action = Call::kStart;
  } else if (take("RangeEnd")) {
    call.action = Call::kEnd;
  } else if (take("RegisterString")) {
    call.action = Call::kRegisterString;
  } else if (take("Create")) {
    call.action = Call::kCreateDomain;
  } else {
    return call;
  }
  const size_t next = hasDomain && call.action != Call::kCreateDomain ? 1 : 0;
  if (next == 1) call.domain = argumentOf<const void*>(data, 0);
  if (call.action == Call::kStart) call.rangeId = resultOf<nvtxRangeId_t>(data);
  if (call.action == Call::kEnd) call.rangeId = argumentOf<nvtxRangeId_t>(data, next);
  if (name == "Ex") {
    call.setMessage(argumentOf<const nvtxEventAttributes_t*>(data, next));
  } else if (!name.empty()) {
    call.messageType = name == "A" ? NVTX_MESSAGE_TYPE_ASCII : NVTX_MESSAGE_TYPE_UNICODE;
    call.message = argumentOf<const void*>(data, next);
  }
  return call;
}

bool NvtxWatch::isTrigger(const Call& call) const {
  const auto domain = domains_.find(call.domain);
  if (domain_ != "*" && domain_ != (domain != domains_.end() ? domain->second : "")) return false;
  return call.messageType == NVTX_MESSAGE_TYPE_REGISTERED ? messageHandles_.contains(call.message)
                                                          : call.text() == message_;
}

bool NvtxWatch::endsTrigger(const Call& call) {
  if (active_->startEndId) return call.action == Call::kEnd && call.rangeId == active_->startEndId;
  if (call.domain != active_->domain || gettid() != active_->thread) return false;
  if (call.action == Call::kPush) ++active_->depth;
  return call.action == Call::kPop && active_->depth-- == 0;
}

void NvtxWatch::onCall(Session& session, const CUpti_NvtxData& data) {
  const Call call = describe(data);
  const bool starts = call.action == Call::kStart;
  if (starts && session.isCapturing())
    session.processTrace().noteStartEnd(static_cast<uint32_t>(call.rangeId));
  if (!hasTrigger_) return;

  const std::lock_guard lock(mutex_);
  if (call.action == Call::kCreateDomain) {
    domains_[resultOf<const void*>(data)] = call.text();
  } else if (call.action == Call::kRegisterString) {
    if (call.text() == message_) messageHandles_.insert(resultOf<const void*>(data));
  } else if (active_) {
    if (!endsTrigger(call)) return;
    active_.reset();
    session.endCapture(true);
  } else if ((starts || call.action == Call::kPush) && isTrigger(call)) {
    const pid_t thread = gettid();
    const Range range{message_, domains_[call.domain], trace::now(), static_cast<uint32_t>(thread),
                      starts};
    if (session.beginCapture(range))
      active_ = {call.domain, starts ? std::optional(call.rangeId) : std::nullopt, thread};
  }
}

}  // namespace tracecup::recorder
