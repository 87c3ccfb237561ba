#include "timing/tie_probe.h"

#include "driver/error.h"

namespace tracecup::timing {

TieProbe::TieProbe(OwnKernels& kernels, EventPool& events)
    : stamp_(kernels.stamp), words_(kernels.pinnedMemory, std::tuple_size_v<Samples>) {
  for (Sample& sample : samples_) {
    sample.event = events.take();
    if (sample.event != nullptr) continue;
    for (const Sample& taken : samples_) events.giveBack(taken.event);
    throw driver::Error(CUDA_ERROR_OUT_OF_MEMORY);
  }
}

void TieProbe::start(CUstream stream) {
  for (size_t i = 0; i < samples_.size(); ++i) {
    uint64_t* word = words_.words() + i;
    void* argument = &word;
    driver::check(driver::cuLaunchKernel(stamp_, 1, 1, 1, 1, 1, 1, 0, stream, &argument, nullptr));
    driver::check(driver::cuEventRecord(samples_[i].event, stream));
  }
  isUnderWay_ = true;
}

std::optional<TieProbe::Samples> TieProbe::finish(Nanoseconds patience) {
  const CUresult status = watchEvent(samples_.back().event, patience);
  if (status == CUDA_ERROR_NOT_READY) return std::nullopt;
  isUnderWay_ = false;
  driver::check(status);
  for (size_t i = 0; i < samples_.size(); ++i)
    samples_[i].stamp = static_cast<int64_t>(words_.words()[i]);
  return samples_;
}

}  // namespace tracecup::timing
