#include "client/activity_buffer.h"

#include <cxxabi.h>

#include <optional>
#include <utility>

#include "base/diagnostics.h"
#include "client/current.h"
#include "client/exit_barrier.h"
#include "client/external_ids.h"
#include "client/overhead.h"
#include "records/layouts.h"

namespace tracecup::client {
namespace {

// An exception would take the waiting records with it, uncounted, or end the worker's process.
template <typename Callback>
void callClient(ClientSlot slot, Callback callback) try {
  const InBufferCallback inside(slot);
  ExitBarrier::pass(slot);
  callback();
} catch (const abi::__forced_unwind&) {
  throw;  // The thread is being cancelled.
} catch (...) {
  warn(diagnostic::kClientThrew, "one of the client's buffer callbacks threw an exception");
}

}  // namespace

ActivityBuffer ActivityBuffer::from(const ActivityState& activity, ActivityBuffer replaced) {
  ActivityBuffer buffer{{}, activity.slot(), activity.completeBuffer, activity.generation()};
  const CUpti_BuffersCallbackRequestFunc request = activity.requestBuffer;
  if (request == nullptr || buffer.complete == nullptr) {
    replaced.giveBack();
    return {};
  }

  uint8_t* start = nullptr;
  size_t size = 0;
  size_t maxRecords = 0;
  uint64_t began = 0;
  callClient(activity.slot(), [&] {
    began = activity.now();
    request(&start, &size, &maxRecords);
  });
  ExitBarrier::pass(activity.slot());  // The overhead's record reads the client's clock.
  buffer.writer = BufferWriter(start, size, maxRecords);
  std::optional<records::OverheadRecord> overhead;
  // With room to spare, or a tiny buffer would hold nothing but the record of its own request.
  if (activity.wants(CUPTI_ACTIVITY_KIND_OVERHEAD) &&
      buffer.writer.fits(4 * sizeof(records::GpuRecord), 8))
    overhead = overheadSince(activity, CUPTI_ACTIVITY_OVERHEAD_ACTIVITY_BUFFER_REQUEST, began);
  replaced.giveBack();
  if (overhead) buffer.writer.append(records::bytesOf(*overhead));
  return buffer;
}

void ActivityBuffer::giveBack() {
  const ActivityBuffer returned = std::exchange(*this, {});
  const BufferWriter& filled = returned.writer;
  if (!filled) return;
  callClient(returned.client, [&] {
    returned.complete(nullptr, 0, filled.start(), filled.size(), filled.validSize());
  });
}

}  // namespace tracecup::client
