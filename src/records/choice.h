#pragma once

#include <cupti.h>

namespace tracecup::records {

// CUPTI_ACTIVITY_KIND_GRAPH_HOST_NODE, which older headers lack.
inline constexpr auto kHostNodeKind = static_cast<CUpti_ActivityKind>(56);

// What one client wanted when some work was submitted.
struct Choice {
  // The kind under which it gets a record, or INVALID if it does not want it.
  CUpti_ActivityKind kindFor(CUpti_ActivityKind kind) const {
    if (kind == CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL) return kernels;
    const bool wanted = (kind == CUPTI_ACTIVITY_KIND_MEMCPY && copies) ||
                        (kind == CUPTI_ACTIVITY_KIND_MEMCPY2 && peerCopies) ||
                        (kind == CUPTI_ACTIVITY_KIND_MEMSET && fills) ||
                        (kind == CUPTI_ACTIVITY_KIND_GRAPH_TRACE && wholeGraphs) ||
                        (kind == kHostNodeKind && hostNodes) ||
                        (kind == CUPTI_ACTIVITY_KIND_CUDA_EVENT && timedEvents);
    return wanted ? kind : CUPTI_ACTIVITY_KIND_INVALID;
  }

  // As in NVIDIA's library, GRAPH_TRACE replaces the records of a graph's nodes.
  bool wantsNodes() const {
    return !wholeGraphs &&
           (kernels != CUPTI_ACTIVITY_KIND_INVALID || copies || peerCopies || fills || hostNodes);
  }

  // There are two kinds for kernels, and a client can have one.
  CUpti_ActivityKind kernels = CUPTI_ACTIVITY_KIND_INVALID;
  bool copies = false;
  bool peerCopies = false;
  bool fills = false;
  bool wholeGraphs = false;
  bool hostNodes = false;
  bool timedEvents = false;
};

}  // namespace tracecup::records
