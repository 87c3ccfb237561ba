#pragma once

#include <unordered_set>

#include "trace/source_lines.h"
#include "trace/stacks.h"
#include "trace/writer.h"

namespace tracecup::recorder {

// Gives events their stacks and sites, and writes each frame before its first use.
class CallSites {
 public:
  explicit CallSites(trace::Writer& writer);

  // The event then points into this object. 0 is no stack.
  void describe(trace::Event& event, uint32_t stack);
  bool hasAny() const { return !written_.empty(); }
  // Has them written again at their next use.
  void repeatFrames() {
    written_.clear();
    sites_.clear();
  }

 private:
  const trace::Stacks::Site& define(uint32_t stack, uint64_t time);

  trace::Writer& writer_;
  trace::Stacks stacks_;
  trace::SourceLines sources_;
  std::unordered_set<uint64_t> written_;
  // By stack, of those that have been used.
  std::vector<const trace::Stacks::Site*> sites_;
};

}  // namespace tracecup::recorder
