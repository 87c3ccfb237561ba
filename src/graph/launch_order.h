#pragma once

#include "driver/handles.h"
#include "model/context.h"

namespace tracecup::graph {

// The launches of an executable graph take turns, on whichever streams they are. This keeps that so
// when an instrumented copy makes some of them, without putting anything in the launch queue each
// time. For one thread at a time.
class LaunchOrder {
 public:
  // Throws driver::Error. The context must be current.
  void beforeCopy(CUgraphExec original, CUstream stream, const model::Context& context);
  void afterCopy(CUstream stream);
  void beforeOriginal(CUstream stream);

  // For a context whose work has finished.
  void forgetIn(const model::Context& context);

 private:
  bool isLastStream(CUstream stream) const;

  bool copyWasLast_ = false;
  const model::Context* context_ = nullptr;
  driver::OwnEvent copyEnd_;
  CUstream lastStream_ = nullptr;
  uint64_t streamEpoch_ = 0;
};

}  // namespace tracecup::graph
