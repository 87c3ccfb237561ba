#include "activity/work_sender.h"

#include <algorithm>
#include <chrono>
#include <thread>

#include "activity/graph_nodes.h"
#include "activity/outbox.h"
#include "base/diagnostics.h"

namespace tracecup::activity {
namespace {

constexpr std::chrono::microseconds kFirstClockBaseline(200);

timing::Interval partOf(const timing::Interval& whole, Share share) {
  const auto length = static_cast<double>(whole.end - whole.start);
  return {whole.start + rounded(length * share.from), whole.start + rounded(length * share.to)};
}

// Clients that ask for kernels would otherwise show an idle GPU. It is no node, so it has no ids of
// one: Proton drops a record whose node it does not know.
GpuRecord standInFor(const GraphRecord& launch) {
  GpuRecord record{.kernel{}};
  KernelRecord& kernel = record.kernel;
  kernel.kind = CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL;
  kernel.name = "CUDA graph (timed as a whole)";
  kernel.deviceId = launch.deviceId;
  kernel.contextId = launch.contextId;
  kernel.streamId = launch.streamId;
  kernel.correlationId = launch.correlationId;
  // Clients divide by these.
  kernel.gridX = kernel.gridY = kernel.gridZ = kernel.blockX = kernel.blockY = kernel.blockZ = 1;
  return record;
}

}  // namespace

void WorkSender::send(const GpuWork& work, const GpuWork::Recipient& recipient,
                      const std::optional<WorkTimes>& times) {
  const Envelope& envelope = recipient.envelope;
  if (envelope.generation != Recording::of(envelope.client).generation()) return;
  if (work.record.common.kind == CUPTI_ACTIVITY_KIND_GRAPH_TRACE && recipient.choice.wantsNodes())
    return sendNodes(work, recipient, times);
  std::optional<WorkTimes> part = times;
  if (part) part->interval = partOf(part->interval, work.share);
  sendRecord(work.record, recipient, part);
}

void WorkSender::sendNodes(const GpuWork& work, const GpuWork::Recipient& recipient,
                           const std::optional<WorkTimes>& times) {
  if (work.nodes == nullptr) return sendRecord(standInFor(work.record.graph), recipient, times);
  const std::vector<timing::Interval>& intervals = work.nodes->intervals;
  work.nodes->forEach(work.record.graph, [&](const GpuRecord& record, size_t place) {
    std::optional<WorkTimes> own;
    if (times && !intervals.empty()) own = {intervals[place], times->toGpuClock};
    sendRecord(record, recipient, own);
  });
}

void WorkSender::sendRecord(GpuRecord record, const GpuWork::Recipient& recipient,
                            const std::optional<WorkTimes>& times) {
  const CUpti_ActivityKind kind = recipient.choice.kindFor(record.common.kind);
  if (kind == CUPTI_ACTIVITY_KIND_INVALID) return;
  const ClientSlot client = recipient.envelope.client;
  const auto span = times ? onClockOf(recipient, *times) : std::pair<uint64_t, uint64_t>();
  record.visit([&](auto& typed) {
    typed.kind = kind;
    typed.start = span.first;
    typed.end = span.second;
    if constexpr (requires { typed.gridId; }) {
      typed.gridId = ++lastGridIds_[client];
      if (kind == CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL) typed.completed = span.second;
    }
    Outbox::of(client).add(recipient.envelope, bytesOf(typed));
  });
}

std::pair<uint64_t, uint64_t> WorkSender::onClockOf(const GpuWork::Recipient& recipient,
                                                    const WorkTimes& times) {
  const timing::Interval& interval = times.interval;
  if (Recording::of(recipient.envelope.client).wantsRawTimes) {
    if (!times.toGpuClock) {
      warn(
          "raw timestamps are taken from the wall clock and may be seconds off, because the GPU's "
          "clock could not be read; load tracecup before CUDA starts");
    }
    const Nanoseconds shift = times.toGpuClock ? *times.toGpuClock : wallNow() - hostNow();
    return {interval.start + shift, std::max(interval.end, interval.start + 1) + shift};
  }
  const timing::ClockMap& clock = clockOf(recipient.envelope.client, interval.end);
  const uint64_t start =
      std::max({clock.convert(interval.start), recipient.callStart, uint64_t{1}});
  return {start,
          start + std::max<uint64_t>(clock.convertDuration(interval.end - interval.start), 1)};
}

const timing::ClockMap& WorkSender::clockOf(ClientSlot client, Nanoseconds upTo) {
  ClientClock& clock = clocks_[client];
  if (const auto source = Recording::of(client).clock.load(); source != clock.source) {
    clock = {source, timing::ClockMap(source != nullptr)};
    // A rate takes two samples.
    clock.map.add(timing::ClockMap::sample(source));
    std::this_thread::sleep_for(kFirstClockBaseline);
    clock.map.add(timing::ClockMap::sample(source));
  }
  if (clock.map.isStale(upTo)) clock.map.add(timing::ClockMap::sample(clock.source));
  return clock.map;
}

}  // namespace tracecup::activity
