#pragma once

#include <map>

#include "symbols/module.h"
#include "trace/merger.h"
#include "trace/source_lines.h"
#include "trace/stacks.h"

namespace tracecup::symbols {

// Passes events on, with names for native frames, and with the sites that follow from those. The
// traced process has only written addresses.
class Namer {
 public:
  explicit Namer(const trace::EventVisitor& visit) : visit_(visit) {}

  void add(const trace::Process& process, const trace::Event& event) {
    const bool isChanged = event.category == trace::Category::kFrame ||
                           (!modules_.empty() && event.numbers.has(trace::Number::kStack));
    isChanged ? change(process, event) : visit_(process, event);
  }

 private:
  struct Source {
    std::optional<Module> module;
    trace::SourceLines lines;
  };

  void change(const trace::Process& process, const trace::Event& event);
  void addFrame(const trace::Process& process, const trace::Event& event);
  Source& sourceOf(const trace::Process& process, const trace::Event& frame);

  const trace::EventVisitor& visit_;
  // By process.
  std::map<uint32_t, trace::Stacks> stacks_;
  // By path and version.
  std::map<std::pair<std::string, std::string>, Source> modules_;
};

}  // namespace tracecup::symbols
