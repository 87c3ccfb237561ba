#include "analysis/timeline/timelines.h"

#include "trace/names.h"

namespace tracecup::analysis {
namespace {

using trace::Category;
using trace::Number;

constexpr uint64_t kLargeCopy = 64U << 10U;

// By name, since the traces of other tools have nothing else.
Role roleOfCall(std::string_view name) {
  const auto has = [&](auto... parts) {
    return ((name.find(parts) != std::string_view::npos) || ...);
  };
  if (has("Synchronize")) return Role::kWait;
  if (has("GraphLaunch")) return Role::kGraphLaunch;
  if (!trace::looksLikeSubmission(name)) {
    if (has("Graph")) return Role::kNone;
    if (has("Free") && !has("Async")) return Role::kRelease;
    const bool allocates = has("Malloc", "Alloc", "Free", "HostRegister", "HostUnregister",
                               "MemCreate", "MemMap", "MemUnmap", "MemRelease", "MemSetAccess");
    return allocates ? Role::kAllocation : Role::kNone;
  }
  if (has("Memcpy")) return has("Async") ? Role::kAsynchronousCopy : Role::kSynchronousCopy;
  return has("Memset") && !has("Async") ? Role::kSynchronousMemset : Role::kLaunch;
}

// "step 17", "ProfilerStep#17" and "aten::add, seq = 17" are each one range that comes back.
std::string_view withoutNumbering(std::string_view name, bool isOperator) {
  name = name.substr(0, std::min(name.find(", seq = "), name.find(", op_id = ")));
  if (isOperator || name.find_last_of("0123456789") + 1 != name.size() || name.empty()) return name;
  const size_t last = name.find_last_not_of("0123456789 #_=:");
  return last == std::string_view::npos ? "a numbered range" : name.substr(0, last + 1);
}

}  // namespace

Timeline& Timelines::timelineOf(const trace::Process& process) {
  if (latest_ != nullptr && latest_->process.id == process.id) return *latest_;
  Timeline*& known = byProcess_[process.id];
  if (known == nullptr) known = &timelines_.emplace_back(Timeline{timelines_.size(), process});
  return *(latest_ = known);
}

void Timelines::describeWork(Timeline& timeline, const trace::Event& event, Span& span) {
  span.lane = static_cast<uint32_t>(event.numbers[Number::kStream]);
  span.device = static_cast<uint16_t>(event.numbers[Number::kDevice]);
  timeline.devices.insert(span.device);
  if (event.category == Category::kKernel) {
    span.kind = trace::isCollective(event.name) ? SpanKind::kCommunication : SpanKind::kCompute;
    span.value = static_cast<uint32_t>(event.numbers[Number::kCommunicator]);
    return;
  }
  const uint64_t bytes = event.numbers[Number::kBytes];
  span.kind = SpanKind::kCopy;
  span.value = static_cast<uint32_t>(bytes >> 10U);
  const auto involves = [&](trace::MemoryKind memory) {
    return event.sourceMemory == memory || event.destinationMemory == memory;
  };
  const bool isPageable = involves(trace::MemoryKind::kPageable);
  if (bytes < kLargeCopy) {
    if (isPageable || event.direction == trace::CopyDirection::kDeviceToHost)
      timeline.copiesOfValues.insert(span.correlation);
  } else if (isPageable) {
    span.role = Role::kPageableCopy;
    timeline.largePageableCopies.insert(span.correlation);
  } else if (involves(trace::MemoryKind::kPinned)) {
    span.role = Role::kAsynchronousCopy;
  }
}

void Timelines::describeCall(Timeline& timeline, const trace::Event& event, Span& span) {
  if (roles_.size() <= span.name) roles_.resize(span.name + 1);
  std::optional<Role>& role = roles_[span.name];
  if (!role) role = roleOfCall(event.name);
  span.kind = SpanKind::kCall;
  span.role = *role == Role::kNone && event.submitsWork ? Role::kLaunch : *role;
  if (event.submitsWork) timeline.submitters.insert(span.lane);
}

void Timelines::describeRange(const trace::Event& event, Span& span) {
  span.kind = SpanKind::kRange;
  span.role = event.style == trace::RangeStyle::kStartEnd ? Role::kProcessRange : Role::kAnnotation;
  if (event.domain == trace::kOperatorDomain) span.role = Role::kOperator;
  if (event.domain == trace::kFunctionDomain) span.role = Role::kFunction;
  if (event.numbers.has(Number::kSequence)) {
    span.role = Role::kCollectiveCall;
    const uint64_t key =
        combined(event.numbers[Number::kCommunicator], event.numbers[Number::kSequence]);
    span.value = static_cast<uint32_t>(key) | 1U;
  }
  if (!hasExactNames_) {
    span.name = texts_.idOf(
        span.role == Role::kFunction
            ? event.name
            : withoutNumbering(event.name, span.role == Role::kOperator &&
                                               !event.name.starts_with("ProfilerStep")));
    return;
  }
  rangeName_.assign(event.domain).append(event.domain.empty() ? "" : ":").append(event.name);
  span.name = texts_.idOf(rangeName_);
}

void Timelines::add(const trace::Process& process, const trace::Event& event) {
  Timeline& timeline = timelineOf(process);
  timeline.recorded.add(event);
  Span span{.start = event.start,
            .end = event.end,
            .stack = static_cast<uint32_t>(event.numbers[Number::kStack]),
            .correlation = static_cast<uint32_t>(event.numbers[Number::kCorrelation]),
            .lane = static_cast<uint32_t>(event.numbers[Number::kThread])};
  if (event.category == Category::kFrame)
    timeline.stacks.add(event.numbers[Number::kStack], trace::StackFrame::of(event));
  if (event.category == Category::kName && event.name.starts_with("pt_autograd"))
    timeline.autogradThreads.insert(span.lane);
  if (event.end < event.start || event.end == 0) return;

  if (event.category != Category::kNvtx) span.name = texts_.idOf(event.name);
  span.site = texts_.idOf(event.site);
  if (event.isGpuWork()) {
    describeWork(timeline, event, span);
  } else if (event.isCall()) {
    describeCall(timeline, event, span);
  } else if (event.category == Category::kNvtx) {
    describeRange(event, span);
  } else if (event.category == Category::kSample || event.category == Category::kOsCall) {
    span.kind = event.category == Category::kSample ? SpanKind::kSample : SpanKind::kOsCall;
  } else {
    return;
  }
  spool_.add(timeline.index, span);
}

}  // namespace tracecup::analysis
