#include "recorder/events/call_sites.h"

#include <unistd.h>

#include <ranges>

#include "recorder/events/library.h"
#include "recorder/events/record_access.h"

namespace tracecup::recorder {
namespace {

// Python reads its files from about then. A forked child inherits it.
// NOLINTNEXTLINE(bugprone-throwing-static-initialization)
const uint64_t kProgramStart = [] {
  const auto status = trace::statusOf(static_cast<uint32_t>(getpid()));
  // The first is closer if the recorder is preloaded, and the second if it is loaded late.
  return std::min(trace::now(), status ? status->started + trace::kSecond : UINT64_MAX);
}();

trace::StackFrame frameFrom(const TracecupFrame& given) {
  trace::StackFrame frame{given.caller, static_cast<trace::FrameKind>(given.kind),
                          orEmpty(given.function)};
  if (given.kind == TRACECUP_FRAME_NATIVE) {
    frame.module = given.file;
    frame.moduleVersion = trace::versionOfModule(frame.module);
    frame.address = given.place;
  } else {
    frame.file = given.file;
    frame.line = given.place;
  }
  return frame;
}

}  // namespace

CallSites::CallSites(trace::Writer& writer) : writer_(writer), sources_(kProgramStart) {}

const trace::Stacks::Site& CallSites::define(uint32_t stack, uint64_t time) {
  TracecupFrame given{};
  for (uint32_t each = stack; stacks_.find(each) == nullptr && each != 0; each = given.caller) {
    if (tracecupGetFrame(each, &given) != CUPTI_SUCCESS) break;
    stacks_.add(each, frameFrom(given));
  }
  // Now, since the file may be edited later. Only the lines of sites go into the trace.
  trace::StackFrame* site = stacks_.find(stacks_.chooseSite(stack));
  if (site != nullptr && site->kind == trace::FrameKind::kPython && site->code.empty())
    site->code = sources_.lineOf(site->file, site->line);
  const std::vector<uint64_t> chain = stacks_.chainOf(stack);
  for (const uint64_t each : chain | std::views::reverse) {
    if (written_.insert(each).second) writer_.add(stacks_.find(each)->event(each, time));
  }
  return stacks_.siteOf(stack);
}

void CallSites::describe(trace::Event& event, uint32_t stack) {
  if (stack == 0) return;
  if (sites_.size() <= stack) sites_.resize(stack + 1);
  if (sites_[stack] == nullptr) sites_[stack] = &define(stack, event.start);
  event.numbers.set(trace::Number::kStack, stack);
  event.site = sites_[stack]->text;
  if (event.isGpuWork()) event.libraryCall = sites_[stack]->libraryCall;
}

}  // namespace tracecup::recorder
