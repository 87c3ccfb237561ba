// Reads Python stacks. Each reader is for one thread.
#pragma once

#include <optional>
#include <vector>

#include "sources/stacks/python/memory.h"
#include "sources/stacks/table/frames.h"

namespace tracecup::stacks::python {

// Where a frame is.
struct Position {
  Address code;
  uint64_t instruction;

  bool operator==(const Position&) const = default;
};

class Reader {
 protected:
  // Takes the innermost first. The stack goes on top of `base`.
  template <typename Memory>
  StackId name(Memory& memory, const std::vector<Position>& positions, StackId base);

 private:
  // Without a function for one that Python's own tracebacks leave out.
  Memo<TracecupFrame> frames_;
};

// Of the calling thread, which may or may not hold the GIL.
class OwnReader : Reader {
 public:
  // `base` if the thread runs no Python code.
  StackId read(const Interpreter& python, Address state, StackId base);

 private:
  Memo<StackId> stacks_;
};

// Of other threads, while they run.
class RemoteReader : Reader {
 public:
  // As much of the stack, from the outside, as stays the same while it is read. 0 if `state` is no
  // longer that thread's.
  StackId read(const Interpreter& python, Address state, pthread_t thread);

 private:
  ChangingMemory memory_;
};

}  // namespace tracecup::stacks::python
