// The functions of include/tracecup/tracecup.h.
#include <tracecup/tracecup.h>

#include <cstring>

#include "base/diagnostics.h"
#include "client/client.h"
#include "client/current.h"
#include "cupti/client_lifetime.h"
#include "cupti/guarded.h"
#include "cupti/support.h"
#include "records/error_bound.h"
#include "records/layouts.h"

using namespace tracecup;
using namespace tracecup::cupti;
using client::Client;

namespace {

template <typename Value, typename Read>
CUptiResult answerFromDiagnostic(size_t index, Value* out, Read read) {
  std::optional<Diagnostic> found;
  const CUptiResult result = answer(out, [&] {
    found = diagnosticAt(index);
    return found ? read(*found) : Value{};
  });
  // The end of the list is no error, so it is not remembered as the last one.
  return result == CUPTI_SUCCESS && !found ? CUPTI_ERROR_MAX_LIMIT_REACHED : result;
}

}  // namespace

const char* tracecupGetVersion() { return TRACECUP_VERSION; }

CUptiResult tracecupGetSupport(const char* name, TracecupSupport* support) {
  static_assert(static_cast<int>(tables::Support::kAccepted) == TRACECUP_ACCEPTED &&
                static_cast<int>(tables::Support::kSupported) == TRACECUP_SUPPORTED);
  for (const tables::SupportRow& row : tables::supportTable()) {
    if (name == nullptr || row.name != name) continue;
    return answer(support, [&] { return static_cast<TracecupSupport>(row.support); });
  }
  return remembered(CUPTI_ERROR_INVALID_PARAMETER);
}

CUptiResult tracecupGetDiagnostic(size_t index, TracecupDiagnostic* diagnostic) {
  return answerFromDiagnostic(index, diagnostic, [](const Diagnostic& found) {
    return TracecupDiagnostic{found.severity == Severity::kError ? 1 : 0, found.message,
                              found.count};
  });
}

CUptiResult tracecupGetDiagnosticId(size_t index, const char** id) {
  return answerFromDiagnostic(index, id, [](const Diagnostic& found) { return found.id.name; });
}

CUptiResult tracecupGetErrorBound(const void* record, TracecupErrorBound* bound) {
  static_assert(static_cast<int>(timing::Doubt::kShared) == TRACECUP_DOUBT_SHARED);
  if (record == nullptr || bound == nullptr) return remembered(CUPTI_ERROR_INVALID_PARAMETER);
  records::GpuRecord copy{};
  std::memcpy(&copy.common.kind, record, sizeof(CUpti_ActivityKind));
  if (!records::isGpuWork(copy.common.kind)) return remembered(CUPTI_ERROR_INVALID_KIND);
  CUptiResult result = CUPTI_SUCCESS;
  copy.visit([&]<typename Record>(Record& typed) {
    if constexpr (records::HasErrorBound<Record>) {
      // A client's copy may have an older and shorter layout, which has these fields all the same.
      std::memcpy(static_cast<void*>(&typed), record, records::ErrorBound::reachIn<Record>());
      const records::ErrorBound found = records::ErrorBound::of(typed);
      *bound = {found.nanoseconds, static_cast<TracecupDoubt>(found.doubt)};
      if (typed.end == 0) result = CUPTI_ERROR_NOT_READY;
    }
  });
  return result;
}

CUptiResult tracecupEnableNvtxPayloads(uint8_t enable) {
  client::ActivityState& activity = Client::current().activity;
  if (enable != 0 && activity.layouts != nullptr) return remembered(CUPTI_ERROR_NOT_COMPATIBLE);
  activity.wantsNvtxPayloads = enable != 0;
  return CUPTI_SUCCESS;
}

CUptiResult tracecupCreateClient(TracecupClient* client) {
  if (client == nullptr) return remembered(CUPTI_ERROR_INVALID_PARAMETER);
  const Client* created = Client::create(false);
  if (created == nullptr) return remembered(CUPTI_ERROR_MAX_LIMIT_REACHED);
  *client = created->handle();
  return CUPTI_SUCCESS;
}

CUptiResult tracecupDestroyClient(TracecupClient client) {
  return guarded([&] {
    Client* live = Client::fromHandle(client);
    if (live == nullptr || client == TRACECUP_CLASSIC_CLIENT || live->isOfSubscription())
      return CUPTI_ERROR_INVALID_PARAMETER;
    finalize(*live, live->subscriber.handle());
    live->release();
    return CUPTI_SUCCESS;
  });
}

CUptiResult tracecupSetCurrentClient(TracecupClient client, TracecupClient* previous) {
  Client* live = Client::fromHandle(client);
  if (live == nullptr) return remembered(CUPTI_ERROR_INVALID_PARAMETER);
  if (previous != nullptr) *previous = Client::current().handle();
  client::setCurrentSlot(live->slot());
  return CUPTI_SUCCESS;
}
