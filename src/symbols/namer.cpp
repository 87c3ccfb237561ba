#include "symbols/namer.h"

#include "base/text/format.h"
#include "trace/diagnostics.h"

namespace tracecup::symbols {

using trace::Number;

Namer::Source& Namer::sourceOf(const trace::Process& process, const trace::Event& frame) {
  const std::string path(frame.module);
  const auto [entry, isNew] = modules_.try_emplace({path, std::string(frame.moduleVersion)},
                                                   Source{{}, trace::SourceLines(process.began)});
  if (isNew && trace::versionOfModule(path) == frame.moduleVersion) {
    entry->second.module.emplace(path);
  } else if (isNew) {
    const std::string message =
        formatted("call sites in {} have no names, as it is missing here or has changed", path);
    visit_(process,
           trace::diagnosticEvent(trace::DiagnosticLevel::kNote,
                                  trace::diagnostic_id::kFramesUnnamed, message, frame.start));
  }
  return entry->second;
}

void Namer::addFrame(const trace::Process& process, const trace::Event& event) {
  trace::Stacks& stacks = stacks_[process.id];
  const uint64_t stack = event.numbers[Number::kStack];
  trace::StackFrame frame = trace::StackFrame::of(event);
  Source* source = frame.moduleVersion.empty() ? nullptr : &sourceOf(process, event);
  if (source == nullptr || !source->module) {
    stacks.add(stack, std::move(frame));
    return visit_(process, event);
  }
  // Nothing more is to be learnt from that file.
  frame.moduleVersion.clear();
  const std::vector<Place> places = source->module->placesOf(frame.address);
  for (size_t depth = places.size(); depth-- > 0;) {
    // The recorder's ids have 32 bits.
    const uint64_t id = stack | depth << 32U;
    frame.function = places[depth].function;
    frame.file = places[depth].file;
    frame.line = places[depth].line;
    stacks.add(id, frame);
    trace::StackFrame& kept = *stacks.find(id);
    if (stacks.chooseSite(id) == id) kept.code = source->lines.lineOf(kept.file, kept.line);
    visit_(process, kept.event(id, event.start));
    frame.caller = id;
  }
}

void Namer::change(const trace::Process& process, const trace::Event& event) {
  if (event.category == trace::Category::kFrame) return addFrame(process, event);
  trace::Stacks& stacks = stacks_[process.id];
  const trace::Stacks::Site& site = stacks.siteOf(event.numbers[Number::kStack]);
  const trace::StackFrame* frame = stacks.find(site.stack);
  if (frame == nullptr || frame->kind != trace::FrameKind::kNative) return visit_(process, event);
  trace::Event named = event;
  named.site = site.text;
  visit_(process, named);
}

}  // namespace tracecup::symbols
