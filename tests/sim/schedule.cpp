// When submitted work starts: after its stream's earlier work, in the order of its hardware queue,
// and where there is room for it.
#include <algorithm>

#include "sim.h"

namespace sim {
namespace {

constexpr size_t kInlineUpload = 24 << 10;
constexpr size_t kSmallUpload = 64 << 10;

// Each copy engine has queues of its own.
HardwareQueue& queueOf(const CUstream_st& stream, const Submission& how = {}) {
  const size_t engine = how.isDownload ? 2 : (how.uploadBytes > kInlineUpload ? 1 : 0);
  return stream.context->queues.at(engine * kMostConnections +
                                   stream.ordinal % state().connections);
}

size_t unfinishedEntries(HardwareQueue& queue) {
  const int64_t time = now();
  while (!queue.ends.empty() && queue.ends.top() <= time) queue.ends.pop();
  return queue.ends.size();
}

// The stream is looked up afresh, since it may be destroyed while the lock is released.
CUstream_st& waitForEntry(CUstream handle, const Submission& how) {
  for (;;) {
    CUstream_st& stream = streamOf(handle);
    HardwareQueue& queue = queueOf(stream, how);
    if (unfinishedEntries(queue) < state().queueEntries) return stream;
    waitUntil(queue.ends.top());
  }
}

void occupy(CUstream_st& stream, int64_t end) {
  stream.busyUntil = std::max(stream.busyUntil, end);
  stream.context->busyUntil = std::max(stream.context->busyUntil, end);
}

int64_t earliestStart(const CUstream_st& stream, const Submission& how) {
  const int64_t afterStream =
      how.isProgrammatic && stream.trigger
          ? std::max(*stream.trigger + kProgrammaticGap, implicitlyReady(stream) + kStreamGap)
          : readyTime(stream) + kStreamGap;
  const int64_t start =
      std::max({now() + kSubmitLatency, afterStream, how.notBefore, queueOf(stream, how).heldUntil,
                state().otherProcessUntil + kHandOver});
  if (how.uploadBytes == 0) return start;
  const CopyEngine& engine = state().uploadEngines.at(stream.context->device);
  // As measured: behind a marker, a small upload goes to the copy engine and waits its turn there.
  const bool waits =
      how.uploadBytes <= kSmallUpload ? stream.endsWithMarker : start >= engine.busyFrom;
  return waits ? std::max(start, engine.busyUntil) : start;
}

}  // namespace

Times runNode(const CUgraphNode_st& node, CUstream_st& stream, int64_t earliest,
              int64_t predecessorEnd) {
  const bool isKernel = node.type == CU_GRAPH_NODE_TYPE_KERNEL;
  Multiprocessors& sms = state().multiprocessors.at(stream.context->device);
  Times times{earliest - kHandOver, earliest};
  if (isKernel) times.start = sms.whenRoomFor(node.traits.grid.block, earliest);
  times.end = node.run(times.start);
  if (node.traits.waitsForPredecessor) times.end = std::max(times.end, predecessorEnd);
  if (isKernel) sms.hold(node.traits.grid, times.start, times.end);
  logOperation(node, stream, times);
  return times;
}

Times submit(CUstream handle, const CUgraphNode_st& node, const Submission& how) {
  if (capture(handle, node)) return {};
  const bool takesEntry = node.type != CU_GRAPH_NODE_TYPE_HOST;
  CUstream_st& stream = takesEntry ? waitForEntry(handle, how) : streamOf(handle);
  const int64_t earliest = earliestStart(stream, how);
  const Times times = runNode(node, stream, earliest, stream.busyUntil);

  HardwareQueue& queue = queueOf(stream, how);
  queue.heldUntil = earliest;
  if (takesEntry) queue.ends.push(times.end);
  occupy(stream, times.end);
  stream.trigger.reset();
  if (node.type == CU_GRAPH_NODE_TYPE_KERNEL)
    stream.trigger = times.start + std::min(node.traits.triggersAfter, times.end - times.start);
  stream.endsWithMarker = node.type == CU_GRAPH_NODE_TYPE_EVENT_RECORD || node.traits.isStamp;
  CopyEngine& engine = state().uploadEngines.at(stream.context->device);
  if (how.uploadBytes > kSmallUpload && times.end > engine.busyUntil)
    engine = {times.start == engine.busyUntil ? engine.busyFrom : times.start, times.end};
  return times;
}

void submitWait(CUstream handle, int64_t time) {
  if (capture(handle, {CU_GRAPH_NODE_TYPE_WAIT_EVENT, takeNoTime}) || time <= now()) return;
  CUstream_st& stream = streamOf(handle);
  occupy(stream, std::max(time, readyTime(stream)));
  stream.trigger.reset();
  HardwareQueue& queue = queueOf(stream);
  queue.heldUntil = std::max(queue.heldUntil, stream.busyUntil);
}

CUgraphNode_st doneAhead(CUstream handle, const CUgraphNode_st& node) {
  if (streamOf(handle).capture != nullptr) return node;
  checkImplicitCapture(streamOf(handle));
  return {node.type, [duration = node.run(0)](int64_t start) { return start + duration; }};
}

}  // namespace sim

using namespace sim;

void simSetConnections(int count) {
  const std::lock_guard lock(state().mutex);
  state().connections = std::clamp(count, 1, kMostConnections);
}

void simSetQueueEntries(size_t count) {
  const std::lock_guard lock(state().mutex);
  state().queueEntries = std::max<size_t>(count, 1);
}

void simRunOtherProcessUntil(int64_t time) {
  const std::lock_guard lock(state().mutex);
  state().otherProcessUntil = time;
}

size_t simUnfinishedEntries() {
  const std::lock_guard lock(state().mutex);
  size_t count = 0;
  for (const auto& [handle, context] : state().contexts.all) {
    for (HardwareQueue& queue : context->queues) count += unfinishedEntries(queue);
  }
  return count;
}
