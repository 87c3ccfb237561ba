// The moments at which a context may turn out to be idle, so that our kernels can be loaded into
// it and graphs be instrumented. Nothing is done unless GPU work is traced.
#pragma once

#include <optional>

#include "timing/polling/host_wait.h"
#include "timing/stream_timer.h"

namespace tracecup::cuda {

// Call after a client has enabled something.
void prepareIdleContexts();

void prepareNewContext(const model::Context& context);

// Construct it just before a call that waits for a stream, or for the whole context if that is
// null.
class GpuWait {
 public:
  GpuWait(const model::Context& context, const timing::StreamTimer* stream);
  // Call if it has succeeded.
  void finish() const;

 private:
  bool mayBlock() const { return stream_ == nullptr || stream_->unfinished() != 0; }

  timing::ContextTimer* timer_ = nullptr;
  const timing::StreamTimer* stream_;
  Nanoseconds began_ = hostNow();
  timing::HostWait wait_;
  std::optional<uint64_t> submissions_;
};

}  // namespace tracecup::cuda
