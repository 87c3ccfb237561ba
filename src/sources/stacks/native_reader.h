#pragma once

#include <vector>

#include "sources/stacks/table/frames.h"

namespace tracecup::stacks {

// Reads the calling thread's native stack. To unwind takes microseconds, so it remembers where each
// return address lay, and from then on only looks there.
class NativeReader {
 public:
  // The frames go on top of `base`. They leave out tracecup's own, and end at an interpreter that
  // `base` stands for.
  [[gnu::noinline]] StackId read(StackId base);

 private:
  // The stacks that agree so far, from the inside.
  struct Path {
    // Where their next return address is, or null if they end here.
    const uintptr_t* next = nullptr;
    // The last way on that was taken, which saves a search.
    uintptr_t lastAddress = 0;
    uint32_t lastPath = 0;
    // Of a path that ends: the stack that it last made, and on what.
    StackId base = 0;
    StackId stack = 0;
  };
  struct Return {
    uintptr_t address;
    // Null where the address does not lie just below its frame.
    const uintptr_t* place;
  };

  static std::vector<Return> unwind(uintptr_t above);
  // 0 if no stack has gone that way.
  uint32_t follow(uint32_t path, uintptr_t address);
  void remember(uintptr_t start, const std::vector<Return>& returns, StackId base, StackId stack);
  StackId name(const std::vector<Return>& returns, StackId base);

  // The first is the root, whose ways on are stack pointers.
  std::vector<Path> paths_;
  std::unordered_map<uint64_t, uint32_t> ways_;
  uint64_t epoch_ = 0;
  Memo<TracecupFrame> frames_;
};

}  // namespace tracecup::stacks
