#include "intercept/launch_order.h"

#include <utility>

#include "base/diagnostics.h"
#include "base/format.h"
#include "model/stream.h"

namespace tracecup::intercept {
namespace {

void explainDisorder(CUresult result) {
  if (result == CUDA_SUCCESS) return;
  warn(formatted("an untraced launch of a graph may overlap a traced one on another stream ({})",
                 driver::errorName(result)));
}

}  // namespace

void LaunchOrder::setTwinWasLast(bool value) {
  if (std::exchange(twinWasLast_, value) != value) twinsThatWereLast += value ? 1 : -1;
}

bool LaunchOrder::isLastStream(CUstream stream) const {
  return stream == lastStream_ && stream != CU_STREAM_PER_THREAD &&
         streamEpoch_ == model::streamEpoch && model::currentContext() == context_;
}

void LaunchOrder::beforeTwin(CUgraphExec original, CUstream stream, const model::Context& context) {
  if (!twinWasLast_) {
    // An upload runs nothing, but takes its turn among an executable's launches.
    driver::check(driver::cuGraphUpload(original, stream));
  } else if (!isLastStream(stream)) {
    driver::check(driver::cuStreamWaitEvent(stream, twinEnd_.get(), 0));
  }
  if (context_ == &context) return;
  CUevent event = nullptr;
  driver::check(driver::cuEventCreate(&event, CU_EVENT_DISABLE_TIMING));
  twinEnd_.reset(event);
  context_ = &context;
}

void LaunchOrder::afterTwin(CUstream stream) {
  explainDisorder(driver::cuEventRecord(twinEnd_.get(), stream));
  lastStream_ = stream;
  streamEpoch_ = model::streamEpoch;
  setTwinWasLast(true);
}

void LaunchOrder::beforeOriginal(CUstream stream) {
  if (!twinWasLast_ || !model::executesWork(stream)) return;
  if (!isLastStream(stream)) explainDisorder(driver::cuStreamWaitEvent(stream, twinEnd_.get(), 0));
  setTwinWasLast(false);
}

void LaunchOrder::forgetIn(const model::Context& context) {
  if (context_ == &context) forget();
}

void LaunchOrder::forget() {
  setTwinWasLast(false);
  twinEnd_.reset();
  context_ = nullptr;
}

}  // namespace tracecup::intercept
