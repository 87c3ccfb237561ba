#include "graph/launch_order.h"

#include "base/diagnostics.h"
#include "base/text/format.h"
#include "model/epochs.h"
#include "model/stream.h"

namespace tracecup::graph {
namespace {

void explainDisorder(CUresult result) {
  if (result == CUDA_SUCCESS) return;
  warn(diagnostic::kGraphChanged,
       formatted("an untraced launch of a graph may overlap a traced one on another stream ({})",
                 driver::errorName(result)));
}

}  // namespace

bool LaunchOrder::isLastStream(CUstream stream) const {
  return stream == lastStream_ && stream != CU_STREAM_PER_THREAD &&
         streamEpoch_ == model::streamEpoch() && model::currentContext() == context_;
}

void LaunchOrder::beforeCopy(CUgraphExec original, CUstream stream, const model::Context& context) {
  if (!copyWasLast_) {
    // An upload runs nothing, but takes its turn among an executable's launches.
    driver::check(driver::cuGraphUpload(original, stream));
  } else if (!isLastStream(stream)) {
    driver::check(driver::cuStreamWaitEvent(stream, copyEnd_.get(), 0));
  }
  if (context_ == &context) return;
  CUevent event = nullptr;
  driver::check(driver::cuEventCreate(&event, CU_EVENT_DISABLE_TIMING));
  copyEnd_.reset(event);
  context_ = &context;
}

void LaunchOrder::afterCopy(CUstream stream) {
  explainDisorder(driver::cuEventRecord(copyEnd_.get(), stream));
  lastStream_ = stream;
  streamEpoch_ = model::streamEpoch();
  copyWasLast_ = true;
}

void LaunchOrder::beforeOriginal(CUstream stream) {
  if (!copyWasLast_ || !model::executesWork(stream)) return;
  if (!isLastStream(stream)) explainDisorder(driver::cuStreamWaitEvent(stream, copyEnd_.get(), 0));
  copyWasLast_ = false;
}

void LaunchOrder::forgetIn(const model::Context& context) {
  if (context_ == &context) *this = {};
}

}  // namespace tracecup::graph
