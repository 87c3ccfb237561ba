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

}  // namespace tracecup::driver
