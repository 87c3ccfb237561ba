#include "model/saved_kernel.h"

#include <cstring>
#include <utility>

#include "driver/error.h"
#include "model/context.h"

namespace tracecup::model {

void SavedKernel::learnLayout(const CUDA_KERNEL_NODE_PARAMS& kernel) {
  layout_.clear();
  for (Argument next;; layout_.push_back(next)) {
    const size_t index = layout_.size();
    const CUresult result =
        kernel.func != nullptr
            ? driver::cuFuncGetParamInfo(kernel.func, index, &next.offset, &next.size)
            : driver::cuKernelGetParamInfo(kernel.kern, index, &next.offset, &next.size);
    if (result == CUDA_SUCCESS) continue;
    // That error is the only sign of the last argument.
    if (result != CUDA_ERROR_INVALID_VALUE) layout_.clear();
    break;
  }
  if (!layout_.empty()) bytes_.resize(layout_.back().offset + layout_.back().size);
}

bool SavedKernel::save(const CUDA_KERNEL_NODE_PARAMS& kernel) {
  const uint64_t epoch = handleEpoch;
  if (kernel.func != params_.func || kernel.kern != params_.kern || epoch != layoutEpoch_)
    learnLayout(kernel);
  layoutEpoch_ = epoch;
  params_ = kernel;
  isPending_ = !layout_.empty() && kernel.kernelParams != nullptr;
  for (size_t i = 0; isPending_ && i < layout_.size(); ++i)
    std::memcpy(&bytes_[layout_[i].offset], kernel.kernelParams[i], layout_[i].size);
  return isPending_;
}

void SavedKernel::applyTo(CUgraphNode node) {
  if (!std::exchange(isPending_, false)) return;
  std::vector<void*> arguments;
  arguments.reserve(layout_.size());
  for (const Argument& argument : layout_) arguments.push_back(&bytes_[argument.offset]);
  params_.kernelParams = arguments.data();
  driver::check(driver::cuGraphKernelNodeSetParams(node, &params_));
}

}  // namespace tracecup::model
