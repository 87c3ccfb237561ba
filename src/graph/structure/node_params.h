// What a node does, without a kernel's arguments. It stays valid when the node has gone.
#pragma once

#include <cupti.h>

#include <array>
#include <span>
#include <variant>
#include <vector>

#include "timing/estimation/occupancy.h"

namespace tracecup::graph {

struct KernelParams {
  // Null if the driver does not know its context.
  const model::Context* context() const;
  bool isCooperative() const { return attributes[kCooperative].value.cooperative != 0; }
  // Its context must be known.
  timing::Footprint footprint() const;

  enum : uint8_t { kCooperative, kClusterPolicy, kCluster };

  CUDA_KERNEL_NODE_PARAMS launch{};
  std::array<CUlaunchAttribute, 3> attributes{};
  int priority = 0;
};

// Copies that one node makes together. An address is 0 if it is in another machine.
struct BatchParams {
  struct Part {
    CUdeviceptr source;
    CUdeviceptr destination;
    uint64_t bytes;
  };

  std::vector<Part> parts;
};

struct HostParams {};

using NodeParams = std::variant<std::monostate, KernelParams, CUDA_MEMCPY3D,
                                CUDA_MEMSET_NODE_PARAMS, BatchParams, HostParams>;

// Throws std::runtime_error.
NodeParams paramsOf(CUgraphNode node, CUgraphNodeType type);

#if TRACECUP_HAS_NEWEST_CUPTI
BatchParams batchOf(std::span<const CUDA_FABRIC_COPY_BATCH_OP> operations);
#endif

// Of a copy or a memset.
uint64_t bytesOf(const NodeParams& params);

// In a conditional body the driver copies and sets memory with kernels. This is a guess at their
// size, from above.
inline timing::Footprint footprintInBody(uint64_t bytes) {
  constexpr uint32_t kThreads = 256;
  return {(bytes + kThreads - 1) / kThreads, kThreads};
}

// Follows a call that sets a node's parameters, which leaves a kernel its attributes.
void applyChange(NodeParams& params, const CUgraphNodeParams& change);

}  // namespace tracecup::graph
