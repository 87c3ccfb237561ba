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

// The outermost range that a library such as cuDNN has pushed on a thread. Both are null if there
// is none.
struct LibraryCall {
  static LibraryCall& ofThisThread() {
    static constinit thread_local LibraryCall call;
    return call;
  }

  const char* library = nullptr;
  const char* function = nullptr;
};

}  // namespace tracecup::records
