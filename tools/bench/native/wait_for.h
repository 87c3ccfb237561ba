// Device code that the benchmark's kernels share.
#pragma once

#include "bench/native/kernels.h"

namespace tracecup::bench {

inline __device__ uint64_t now() {
  uint64_t time = 0;
  asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(time));
  return time;
}

inline __device__ Span waitFor(uint64_t nanoseconds) {
  Span span{now(), 0};
  do {
    span.end = now();
  } while (span.end - span.start < nanoseconds);
  return span;
}

}  // namespace tracecup::bench
