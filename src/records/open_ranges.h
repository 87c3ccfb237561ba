#pragma once

namespace tracecup::records {

// The names of the outermost and innermost NVTX ranges that a thread has pushed. They are interned,
// and null if there is none.
struct OpenRanges {
  static OpenRanges& ofThisThread() {
    static constinit thread_local OpenRanges ranges;
    return ranges;
  }

  const char* outer = nullptr;
  const char* inner = nullptr;
};

}  // namespace tracecup::records
