#pragma once

#include <atomic>

#include "driver/handles.h"
#include "model/context.h"

namespace tracecup::intercept {

// The launches of an executable graph take turns, on whichever streams they are. This keeps that so
// when a twin makes some of them, without putting anything in the launch queue each time. For one
// thread at a time.
class LaunchOrder {
 public:
  LaunchOrder() = default;
  ~LaunchOrder() { forget(); }
  LaunchOrder(const LaunchOrder&) = delete;
  LaunchOrder& operator=(const LaunchOrder&) = delete;

  // False if no executable needs beforeOriginal().
  static bool anyTwinWasLast() { return twinsThatWereLast != 0; }

  // Throws driver::Error. The context must be current.
  void beforeTwin(CUgraphExec original, CUstream stream, const model::Context& context);
  void afterTwin(CUstream stream);
  void beforeOriginal(CUstream stream);

  // For a context whose work has finished.
  void forgetIn(const model::Context& context);

 private:
  void setTwinWasLast(bool value);
  bool isLastStream(CUstream stream) const;
  void forget();

  static inline constinit std::atomic<size_t> twinsThatWereLast = 0;

  bool twinWasLast_ = false;
  const model::Context* context_ = nullptr;
  driver::OwnEvent twinEnd_;
  CUstream lastStream_ = nullptr;
  uint64_t streamEpoch_ = 0;
};

}  // namespace tracecup::intercept
