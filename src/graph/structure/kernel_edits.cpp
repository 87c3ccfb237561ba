#include "graph/structure/kernel_edits.h"

#include <mutex>
#include <unordered_map>

#include "base/per_process.h"

namespace tracecup::graph {
namespace {

struct KernelEdits {
  void watch(const Nodes& nodes, uint64_t newRevision) {
    revision = 0;  // In case memory runs out.
    indices.clear();
    latest.assign(nodes.size(), {});
    kernels = nodes;
    for (size_t index = 0; index < nodes.size(); ++index) indices[nodes[index]] = index;
    revision = newRevision;
  }

  std::mutex mutex;
  Nodes kernels;
  uint64_t revision = 0;
  std::unordered_map<CUgraphNode, size_t> indices;
  std::vector<SavedKernel> latest;
};

}  // namespace

void noteKernelEdit(CUgraphNode node, const CUDA_KERNEL_NODE_PARAMS* kernel) {
  auto& edits = perProcess<KernelEdits>();
  const std::lock_guard lock(edits.mutex);
  const auto watched = edits.indices.find(node);
  if (watched == edits.indices.end()) return;
  SavedKernel& latest = edits.latest[watched->second];
  latest.forget();
  if (kernel != nullptr) latest.save(*kernel);
}

void takeKernelEdits(const Nodes& kernels, uint64_t revision, std::vector<SavedKernel>& saved) {
  // They are exchanged, so that both sides keep their memory.
  saved.resize(kernels.size());
  for (SavedKernel& each : saved) each.forget();
  auto& edits = perProcess<KernelEdits>();
  const std::lock_guard lock(edits.mutex);
  if (revision == edits.revision && kernels == edits.kernels) {
    saved.swap(edits.latest);
  } else {
    edits.watch(kernels, revision);
  }
}

}  // namespace tracecup::graph
