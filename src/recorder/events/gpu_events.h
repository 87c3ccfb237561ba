#pragma once

#include <cupti.h>

#include <optional>
#include <string>
#include <unordered_map>

#include "trace/event.h"
#include "trace/format.h"

namespace tracecup::recorder {

// Turns the records of kernels, copies and memsets into events.
class GpuEvents {
 public:
  // Nothing for any other record. The event is valid until the next call.
  std::optional<trace::Event> of(const CUpti_Activity& record);

 private:
  trace::Event ofKernel(const CUpti_ActivityKernel9& record);
  template <typename Record>
  trace::Event ofCopy(const Record& record);
  trace::Event ofMemset(const CUpti_ActivityMemset4& record);
  const std::string& demangled(std::string_view symbol);

  std::unordered_map<std::string, std::string, trace::TextHash, std::equal_to<>> demangled_;
  std::string name_;
};

}  // namespace tracecup::recorder
