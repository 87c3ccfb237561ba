#pragma once

#include "graph/structure/node_params.h"
#include "model/memory.h"
#include "records/layouts.h"
#include "timing/estimation/work.h"

namespace tracecup::records {

// A copy, whichever function made it.
struct Copy {
  model::Memory source;
  model::Memory destination;
  uint64_t bytes = 0;
  uint64_t count = 1;  // More than 1 for like parts of a batch.

  // MEMCPY2 between two devices, else MEMCPY.
  CUpti_ActivityKind recordKind() const;
  timing::Work work(bool isAsync) const;
  bool isLike(const Copy& other) const;
};

// One of a batch, in which 0 stands for memory of another machine.
Copy copyOf(const graph::BatchParams::Part& part);

inline model::Memory memoryOf(CUmemorytype type, const void* host, CUdeviceptr device) {
  if (type == CU_MEMORYTYPE_ARRAY) return model::kArrayMemory;
  return type == CU_MEMORYTYPE_HOST ? model::memoryAt(host) : model::memoryAt(device);
}

template <typename Descriptor>
Copy pitchedCopy(const Descriptor& d) {
  Copy copy{memoryOf(d.srcMemoryType, d.srcHost, d.srcDevice),
            memoryOf(d.dstMemoryType, d.dstHost, d.dstDevice), d.WidthInBytes * d.Height};
  if constexpr (requires { d.Depth; }) copy.bytes *= d.Depth;
  return copy;
}

// Everything but the ids of its own stream, and the times.
GpuRecord copyRecord(const Copy& copy, bool isAsync);

}  // namespace tracecup::records
