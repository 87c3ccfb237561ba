#include "client/activity_buffer.h"

#include <cxxabi.h>

#include <optional>
#include <utility>

#include "base/diagnostics.h"
#include "base/scoped_value.h"
#include "client/external_ids.h"
#include "client/overhead.h"
#include "delivery/worker.h"
#include "records/layouts.h"

namespace tracecup::activity {
namespace {

// An exception would take the waiting records with it, uncounted, or end the worker's process.
template <typename Callback>
void callClient(ClientSlot slot, Callback callback) try {
  const ScopedValue client(currentClient, slot);
  Worker::awaitInvitation(slot);
  callback();
} catch (const abi::__forced_unwind&) {
  throw;  // The thread is being cancelled.
} catch (...) {
  warn(diagnostic::kClientThrew, "one of the client's buffer callbacks threw an exception");
}

}  // namespace

BufferLoan BufferLoan::from(const Recording& recording, BufferLoan replaced) {
  BufferLoan loan{{}, recording.slot(), recording.completeBuffer, recording.generation()};
  const CUpti_BuffersCallbackRequestFunc request = recording.requestBuffer;
  if (request == nullptr || loan.complete == nullptr) {
    replaced.giveBack();
    return {};
  }

  uint8_t* start = nullptr;
  size_t size = 0;
  size_t maxRecords = 0;
  uint64_t began = 0;
  callClient(recording.slot(), [&] {
    began = recording.now();
    request(&start, &size, &maxRecords);
  });
  Worker::awaitInvitation(recording.slot());  // The overhead's record reads the client's clock.
  loan.buffer = ClientBuffer(start, size, maxRecords);
  std::optional<OverheadRecord> overhead;
  // With room to spare, or a tiny buffer would hold nothing but the record of its own request.
  if (recording.wants(CUPTI_ACTIVITY_KIND_OVERHEAD) && loan.buffer.fits(4 * sizeof(GpuRecord), 8))
    overhead = overheadSince(recording, CUPTI_ACTIVITY_OVERHEAD_ACTIVITY_BUFFER_REQUEST, began);
  replaced.giveBack();
  if (overhead) loan.buffer.append(bytesOf(*overhead));
  return loan;
}

void BufferLoan::giveBack() {
  const BufferLoan returned = std::exchange(*this, {});
  const ClientBuffer& lent = returned.buffer;
  if (!lent) return;
  callClient(returned.client,
             [&] { returned.complete(nullptr, 0, lent.start(), lent.size(), lent.validSize()); });
}

}  // namespace tracecup::activity
