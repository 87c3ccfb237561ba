#pragma once

#include <cupti_result.h>

#include <stdexcept>
#include <string>

namespace tracecup::checkpoint {

// A save or restore cannot be done. The message becomes a diagnostic.
class Refusal : public std::runtime_error {
 public:
  Refusal(CUptiResult result, const std::string& cause)
      : std::runtime_error(cause), result_(result) {}
  CUptiResult result() const { return result_; }

 private:
  CUptiResult result_;
};

}  // namespace tracecup::checkpoint
