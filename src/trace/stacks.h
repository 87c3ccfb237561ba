// One process's call stacks, and the site of each: its innermost frame in the user's own code.
#pragma once

#include <string>
#include <unordered_map>
#include <vector>

#include "trace/event.h"

namespace tracecup::trace {

// What an event of Category::kFrame says.
struct StackFrame {
  static StackFrame of(const Event& event);
  // It points into the frame.
  Event event(uint64_t stack, uint64_t time) const;
  // Such as "/job/train.py:12 in step", or "app+0x1a2b" until it has been named.
  std::string label() const;

  uint64_t caller = 0;
  FrameKind kind = FrameKind::kPython;
  std::string function;
  std::string file;
  uint64_t line = 0;
  std::string code;
  std::string module;
  std::string moduleVersion;
  uint64_t address = 0;
};

class Stacks {
 public:
  struct Site {
    // The stack that ends in the site's frame. 0 if there is none.
    uint64_t stack = 0;
    // As the fields of an event.
    std::string text;
    std::string libraryCall;
  };

  // To define a stack again changes nothing.
  // NOLINTNEXTLINE(performance-unnecessary-value-param): it is moved.
  void add(uint64_t stack, StackFrame frame) { frames_.try_emplace(stack, std::move(frame)); }
  // Null if it is not defined.
  StackFrame* find(uint64_t stack);
  // It and the stacks of its callers, innermost first, as far as they are defined.
  std::vector<uint64_t> chainOf(uint64_t stack);

  // The stack that ends in the site's frame, or 0.
  uint64_t chooseSite(uint64_t stack);
  // Worked out once. It lasts as long as this object.
  const Site& siteOf(uint64_t stack);

 private:
  std::unordered_map<uint64_t, StackFrame> frames_;
  std::unordered_map<uint64_t, Site> sites_;
};

}  // namespace tracecup::trace
