#pragma once

#include <string_view>

#include "trace/writer.h"

namespace tracecup::recorder {

// Where a process's chunks go. The methods throw std::runtime_error.
class Destination {
 public:
  virtual ~Destination() = default;

  // Call before each write. It may add diagnostics.
  virtual void prepare(trace::Writer& writer) = 0;
  // Takes all of them or none.
  virtual void write(std::string_view chunks) = 0;
  // The process may be about to end.
  virtual void finishWriting() {}
};

}  // namespace tracecup::recorder
