#pragma once

#include <stdexcept>

#include "driver/driver.h"

namespace tracecup::driver {

// One of our own calls failed, in a sequence that cannot go on without it.
class Error : public std::runtime_error {
 public:
  explicit Error(CUresult result) : std::runtime_error(errorName(result)), result_(result) {}
  CUresult result() const { return result_; }

 private:
  CUresult result_;
};

inline void check(CUresult result) {
  if (result != CUDA_SUCCESS) throw Error(result);
}

// Whether work on the GPU has failed, so that its context can do no more.
inline bool isDeviceFault(CUresult result) {
  // CUDA_ERROR_CONTAINED and CUDA_ERROR_TENSOR_MEMORY_LEAK, which older headers lack.
  constexpr int kContained = 226;
  constexpr int kTensorMemoryLeak = 721;
  switch (static_cast<int>(result)) {
    case CUDA_ERROR_ECC_UNCORRECTABLE:
    case CUDA_ERROR_NVLINK_UNCORRECTABLE:
    case kContained:
    case CUDA_ERROR_ILLEGAL_ADDRESS:
    case CUDA_ERROR_LAUNCH_TIMEOUT:
    case CUDA_ERROR_ASSERT:
    case CUDA_ERROR_HARDWARE_STACK_ERROR:
    case CUDA_ERROR_ILLEGAL_INSTRUCTION:
    case CUDA_ERROR_MISALIGNED_ADDRESS:
    case CUDA_ERROR_INVALID_ADDRESS_SPACE:
    case CUDA_ERROR_INVALID_PC:
    case CUDA_ERROR_LAUNCH_FAILED:
    case kTensorMemoryLeak:
    case CUDA_ERROR_EXTERNAL_DEVICE:
      return true;
    default:
      return false;
  }
}

}  // namespace tracecup::driver
