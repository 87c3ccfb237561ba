#include "graph/structure/saved_kernel.h"

#include <cstring>
#include <mutex>
#include <unordered_map>
#include <utility>

#include "base/per_process.h"
#include "driver/error.h"
#include "model/context.h"
#include "model/epochs.h"

namespace tracecup::graph {

struct ArgumentLayout {
  struct Argument {
    size_t offset = 0;
    size_t size = 0;
  };

  uint64_t epoch = 0;
  // Empty if the driver does not tell.
  std::vector<Argument> arguments;
};

namespace {

std::vector<ArgumentLayout::Argument> askForArguments(const CUDA_KERNEL_NODE_PARAMS& kernel) {
  std::vector<ArgumentLayout::Argument> arguments;
  for (ArgumentLayout::Argument next;; arguments.push_back(next)) {
    const size_t index = arguments.size();
    const CUresult result =
        kernel.func != nullptr
            ? driver::cuFuncGetParamInfo(kernel.func, index, &next.offset, &next.size)
            : driver::cuKernelGetParamInfo(kernel.kern, index, &next.offset, &next.size);
    // That error is the only sign of the last argument.
    if (result == CUDA_ERROR_INVALID_VALUE) return arguments;
    if (result != CUDA_SUCCESS) return {};
  }
}

// Each question ends in an error, which is slow and shows in the driver's log.
class ArgumentLayouts {
 public:
  std::shared_ptr<const ArgumentLayout> of(const CUDA_KERNEL_NODE_PARAMS& kernel, uint64_t epoch) {
    const std::lock_guard lock(mutex_);
    if (std::exchange(epoch_, epoch) != epoch) byHandle_.clear();
    auto& known = byHandle_[kernel.func != nullptr ? static_cast<void*>(kernel.func) : kernel.kern];
    if (!known)
      known = std::make_shared<ArgumentLayout>(ArgumentLayout{epoch, askForArguments(kernel)});
    return known;
  }

 private:
  std::mutex mutex_;
  uint64_t epoch_ = 0;
  std::unordered_map<void*, std::shared_ptr<const ArgumentLayout>> byHandle_;
};

}  // namespace

driver::InContext inContextOfKernel(CUgraphNode node) {
  CUDA_KERNEL_NODE_PARAMS params{};
  driver::check(driver::cuGraphKernelNodeGetParams(node, &params));
  if (params.ctx == nullptr) driver::cuCtxGetCurrent(&params.ctx);
  return driver::InContext(params.ctx);
}

void setKernelParams(CUgraphNode node, const CUDA_KERNEL_NODE_PARAMS& params) {
  const driver::InContext inContext = inContextOfKernel(node);
  driver::check(driver::cuGraphKernelNodeSetParams(node, &params));
}

bool SavedKernel::save(const CUDA_KERNEL_NODE_PARAMS& kernel) {
  const uint64_t epoch = model::handleEpoch();
  if (!layout_ || kernel.func != params_.func || kernel.kern != params_.kern ||
      epoch != layout_->epoch)
    layout_ = perProcess<ArgumentLayouts>().of(kernel, epoch);
  params_ = kernel;
  const auto& arguments = layout_->arguments;
  isPending_ = false;
  if (arguments.empty() || kernel.kernelParams == nullptr) return false;
  // No context means the current one, and another may be current when this is applied.
  if (kernel.func == nullptr && kernel.ctx == nullptr) driver::cuCtxGetCurrent(&params_.ctx);
  bytes_.resize(arguments.back().offset + arguments.back().size);
  for (size_t i = 0; i < arguments.size(); ++i)
    std::memcpy(&bytes_[arguments[i].offset], kernel.kernelParams[i], arguments[i].size);
  isPending_ = true;
  return true;
}

void SavedKernel::applyTo(CUgraphNode node) {
  if (!std::exchange(isPending_, false)) return;
  std::vector<void*> arguments;
  arguments.reserve(layout_->arguments.size());
  for (const auto& argument : layout_->arguments) arguments.push_back(&bytes_[argument.offset]);
  params_.kernelParams = arguments.data();
  setKernelParams(node, params_);
}

}  // namespace tracecup::graph
