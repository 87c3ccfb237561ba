#include "delivery/work_sender.h"

#include <algorithm>
#include <chrono>
#include <thread>

#include "base/diagnostics.h"
#include "base/process_exit.h"
#include "client/client.h"
#include "model/driver_callers.h"
#include "records/error_bound.h"
#include "records/graph_nodes.h"

namespace tracecup::delivery {
namespace {

constexpr std::chrono::microseconds kFirstClockBaseline(200);
// The driver sets the GPU's clock by the wall clock, but only when it starts.
constexpr Nanoseconds kWallClockDoubt = 3600 * kSecond;

struct ClientTimes {
  uint64_t start = 0;
  uint64_t end = 0;
  records::ErrorBound bound;
};

const client::ClockMap& clockOf(ClientSlot client, Nanoseconds upTo) {
  client::Client& owner = client::Client::at(client);
  client::Client::GpuRecords& known = owner.gpuRecords();
  client::ClockMap& clock = known.clock;
  if (const auto source = owner.activity.clock.load(); source != known.clockSource) {
    known.clockSource = source;
    clock = client::ClockMap(source != nullptr);
    // A rate takes two samples.
    clock.add(client::ClockMap::sample(source));
    std::this_thread::sleep_for(kFirstClockBaseline);
    clock.add(client::ClockMap::sample(source));
  }
  // The function may use static objects that are gone.
  if (known.clockSource != nullptr && processIsExiting()) return clock;
  if (clock.isStale(upTo)) clock.add(client::ClockMap::sample(known.clockSource));
  return clock;
}

ClientTimes onClockOf(const records::GpuWork::Recipient& recipient, const WorkTimes& times) {
  const timing::Interval& interval = times.interval;
  records::ErrorBound bound{static_cast<uint64_t>(interval.error), interval.doubt};
  if (client::Client::at(recipient.envelope.client).activity.wantsRawTimes) {
    const std::optional<timing::Estimate> offset = times.gpuClock->offsetAt(interval.end);
    if (!offset) {
      warn(diagnostic::kClockChanged,
           "raw timestamps are taken from the wall clock and may be seconds off, because the GPU's "
           "clock could not be read; load tracecup before CUDA starts");
    }
    const Nanoseconds shift = offset ? offset->best : readClock(CLOCK_REALTIME) - hostNow();
    bound.nanoseconds += offset ? offset->error() : kWallClockDoubt;
    return {static_cast<uint64_t>(interval.start + shift),
            static_cast<uint64_t>(std::max(interval.end, interval.start + 1) + shift), bound};
  }
  const client::ClockMap& clock = clockOf(recipient.envelope.client, interval.end);
  const uint64_t start =
      std::max({clock.convert(interval.start), recipient.callStart, uint64_t{1}});
  return {start, start + std::max<uint64_t>(clock.convertDuration(interval.duration()), 1), bound};
}

void sendStack(uint32_t stack, const records::Envelope& envelope) {
  const TracecupStackRecord record{TRACECUP_ACTIVITY_KIND_WORK_STACK, sizeof record,
                                   envelope.correlationId, stack};
  client::Client::at(envelope.client)
      .outbox()
      .add({envelope.client, envelope.generation}, records::bytesOf(record));
}

void sendRecord(records::GpuRecord record, uint32_t stack,
                const records::GpuWork::Recipient& recipient,
                const std::optional<WorkTimes>& times) {
  const CUpti_ActivityKind kind = recipient.choice.kindFor(record.common.kind);
  if (kind == CUPTI_ACTIVITY_KIND_INVALID) return;
  const ClientSlot client = recipient.envelope.client;
  const ClientTimes span = times ? onClockOf(recipient, *times) : ClientTimes{};
  if (stack != 0 && recipient.wantsStacks) sendStack(stack, recipient.envelope);
  record.visit([&](auto& typed) {
    typed.kind = kind;
    if constexpr (requires { typed.deviceTimestamp; }) {
      typed.deviceTimestamp = span.end;
    } else {
      typed.start = span.start;
      typed.end = span.end;
    }
    if constexpr (records::HasErrorBound<decltype(typed)>) span.bound.storeIn(typed);
    if constexpr (requires { typed.gridId; }) {
      typed.registersPerThread = model::registersAtLaunch(typed.name, typed.registersPerThread);
      typed.gridId = ++client::Client::at(client).gpuRecords().lastGridId;
      if (kind == CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL) typed.completed = span.end;
    }
    client::Client::at(client).outbox().add(recipient.envelope, records::bytesOf(typed));
  });
}

void sendNodes(const records::GpuWork& work, const records::GpuWork::Recipient& recipient,
               const std::optional<WorkTimes>& times) {
  if (work.nodes == nullptr)
    return sendRecord(records::kernelRecordOf(work.record.graph, "CUDA graph (timed as a whole)"),
                      work.stack, recipient, times);
  work.nodes->forEach(work.record.graph,
                      [&](const records::GpuRecord& record, uint32_t stack, const auto* interval) {
                        std::optional<WorkTimes> own;
                        if (times && interval != nullptr) own = {*interval, times->gpuClock};
                        sendRecord(record, stack != 0 ? stack : work.stack, recipient, own);
                      });
  if (const uint64_t lost = work.nodes->lostRecords(recipient.choice)) {
    client::Client::at(recipient.envelope.client)
        .outbox()
        .countDropped(lost, "over 1048576 nodes of conditional bodies ran before they were read");
  }
}

}  // namespace

void sendWork(const records::GpuWork& work, const records::GpuWork::Recipient& recipient,
              const std::optional<WorkTimes>& times) {
  const records::Envelope& envelope = recipient.envelope;
  if (envelope.generation != client::Client::at(envelope.client).activity.generation()) return;
  if (work.record.common.kind == CUPTI_ACTIVITY_KIND_GRAPH_TRACE && recipient.choice.wantsNodes())
    return sendNodes(work, recipient, times);
  sendRecord(work.record, work.stack, recipient, times);
}

void startClockOf(ClientSlot client) { clockOf(client, hostNow()); }

}  // namespace tracecup::delivery
