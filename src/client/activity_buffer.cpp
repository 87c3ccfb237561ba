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
  const ActingAs acting(slot);
  ExitBarrier::pass(slot);
  callback();
} catch (const abi::__forced_unwind&) {
  throw;  // The thread is being cancelled.
} catch (...) {
  warn(diagnostic::kClientThrew, "one of the client's buffer callbacks threw an exception");
}

}  // namespace

ActivityBuffer ActivityBuffer::from(const ActivityState& activity, ActivityBuffer replaced) {
  ActivityBuffer buffer{
      {}, activity.slot(), activity.bufferCallbacks, activity.generation(), activity.layouts};
  if (buffer.callbacks == nullptr) {
    replaced.giveBack();
    return {};
  }

  uint8_t* start = nullptr;
  size_t size = 0;
  size_t maxRecords = 0;
  uint64_t began = 0;
  callClient(activity.slot(), [&] {
    began = activity.now();
    buffer.callbacks->request(&start, &size, &maxRecords);
  });
  ExitBarrier::pass(activity.slot());  // The overhead's record reads the client's clock.
  buffer.writer = BufferWriter(start, size, maxRecords);
  std::optional<records::OverheadRecord> overhead;
  if (activity.wants(CUPTI_ACTIVITY_KIND_OVERHEAD))
    overhead = overheadSince(activity, CUPTI_ACTIVITY_OVERHEAD_ACTIVITY_BUFFER_REQUEST, began);
  replaced.giveBack();
  // With room to spare, or a tiny buffer would hold nothing but the record of its own request.
  if (overhead)
    buffer.appendIfItFits(records::bytesOf(*overhead), 4 * sizeof(records::GpuRecord), 7);
  return buffer;
}

void ActivityBuffer::giveBack() {
  const ActivityBuffer returned = std::exchange(*this, {});
  if (!returned.writer) return;
  callClient(returned.client,
             [&] { returned.callbacks->complete(returned.writer, returned.layouts); });
}

bool ActivityBuffer::adopt(const records::FieldLayouts* newer) {
  if (newer == layouts) return true;
  if (!writer.isEmpty() && (newer == nullptr || layouts == nullptr || !newer->extends(*layouts)))
    return false;
  layouts = newer;
  return true;
}

void ActivityBuffer::appendIfItFits(std::span<const std::byte> record, size_t spareBytes,
                                    size_t spareRecords) {
  records::FieldLayouts::Scratch scratch;
  if (layouts != nullptr) record = layouts->project(record, scratch);
  if (!record.empty() && writer.fits(record.size() + spareBytes, 1 + spareRecords))
    writer.append(record);
}

}  // namespace tracecup::client
