// The kernels that time a graph's nodes from inside it. Each stamp has a word in device memory.
#pragma once

#include <cuda.h>

#include <string>

#include "timing/stamps/arena.h"

namespace tracecup::timing {

// Where the stamps in conditional bodies write, since they run any number of times. It is a ring in
// host memory, which a context's graphs share.
struct TurnLog {
  static constexpr size_t kCapacity = size_t{1} << 20U;

  struct Entry {
    uint64_t time;
    // The lower halves of the stamp's word's address, and of the entry's number.
    uint32_t address;
    uint32_t number;
  };

  TurnLog(Arena& device, Arena& pinned)
      : counter(device, 1), ring(pinned, kCapacity * sizeof(Entry) / sizeof(uint64_t)) {}

  // The next entry's number.
  Arena::Block counter;
  Arena::Block ring;
};

// All take (uint64_t* word, uint64_t number, uint64_t* counter, void* destination, uint64_t*
// mirror). The counter is a TurnLog's, and is null in a graph without conditional nodes. The first
// two also write their time to the mirror, unless that is null.
struct GraphKernels {
  // For the two that have a thread for each word.
  static constexpr unsigned kThreads = 256;

  // In PTX, with the places for the instructions of dependent launches marked.
  static std::string text();
  // Throws driver::Error.
  void findIn(CUmodule module);

  // Writes the time into its word. With a counter it adds an entry to the ring at `destination`,
  // and counts that in its word. Unless `number` is 0, it ends after the stamp before it.
  CUfunction stamp = nullptr;
  // Writes the time into the first of `number` words. With a counter it clears the others, and
  // stores the counter after them.
  CUfunction begin = nullptr;
  // Copies `number` words to `destination`, and stores any counter after them.
  CUfunction publish = nullptr;
};

}  // namespace tracecup::timing
