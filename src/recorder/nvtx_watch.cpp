#include "recorder/nvtx_watch.h"

#include <unistd.h>

namespace tracecup::recorder {

NvtxWatch::NvtxWatch(const trace::RunSettings& run)
    : hasTrigger_(run.trigger == trace::Trigger::kNvtx) {
  const size_t at = run.nvtxTrigger.rfind('@');
  message_ = run.nvtxTrigger.substr(0, at);
  if (at != std::string::npos) domain_ = run.nvtxTrigger.substr(at + 1);
}

bool NvtxWatch::isTrigger(const NvtxCall& call) const {
  const auto domain = domains_.find(call.domain);
  if (domain_ != "*" && domain_ != (domain != domains_.end() ? domain->second : "")) return false;
  return call.hasRegisteredMessage() ? messageHandles_.contains(call.message)
                                     : call.text() == message_;
}

bool NvtxWatch::endsTrigger(const NvtxCall& call) {
  if (active_->startEndId)
    return call.action == NvtxCall::kEnd && call.rangeId == active_->startEndId;
  if (call.domain != active_->domain || gettid() != active_->thread) return false;
  if (call.action == NvtxCall::kPush) ++active_->depth;
  return call.action == NvtxCall::kPop && active_->depth-- == 0;
}

void NvtxWatch::onCall(Session& session, CUpti_CallbackId id, const CUpti_NvtxData& data) {
  const NvtxCall call = decodeNvtxCall(id, data);
  const bool starts = call.action == NvtxCall::kStart;
  // Only the range's records release its id, so it must not be noted if there will be none.
  if (starts && session.recordsNvtx())
    session.processTrace().noteStartEnd(static_cast<uint32_t>(call.rangeId));
  if (!hasTrigger_) return;

  const std::lock_guard lock(mutex_);
  if (call.action == NvtxCall::kCreateDomain) {
    domains_[call.createdHandle] = call.text();
  } else if (call.action == NvtxCall::kRegisterString) {
    if (call.text() == message_) messageHandles_.insert(call.createdHandle);
  } else if (active_) {
    if (!endsTrigger(call)) return;
    active_.reset();
    session.endCapture(true);
  } else if ((starts || call.action == NvtxCall::kPush) && isTrigger(call)) {
    const pid_t thread = gettid();
    const Range range{message_, domains_[call.domain], trace::now(), static_cast<uint32_t>(thread),
                      starts};
    if (session.beginCapture(range))
      active_ = {call.domain, starts ? std::optional(call.rangeId) : std::nullopt, thread};
  }
}

}  // namespace tracecup::recorder
