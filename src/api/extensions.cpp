// The functions of include/tracecup/tracecup.h.
#include <tracecup/tracecup.h>

#include "api/client.h"
#include "api/guarded.h"
#include "api/support.h"
#include "base/diagnostics.h"

using namespace tracecup;
using namespace tracecup::api;

const char* tracecupGetVersion() { return TRACECUP_VERSION; }

CUptiResult tracecupGetSupport(const char* name, TracecupSupport* support) {
  static_assert(static_cast<int>(Support::kAccepted) == TRACECUP_ACCEPTED &&
                static_cast<int>(Support::kSupported) == TRACECUP_SUPPORTED);
  for (const SupportRow& row : supportTable()) {
    if (name == nullptr || row.name != name) continue;
    return answer(support, [&] { return static_cast<TracecupSupport>(row.support); });
  }
  return remembered(CUPTI_ERROR_INVALID_PARAMETER);
}

CUptiResult tracecupGetDiagnostic(size_t index, TracecupDiagnostic* diagnostic) {
  std::optional<Diagnostic> found;
  const CUptiResult result = answer(diagnostic, [&] {
    found = diagnosticAt(index);
    if (!found) return TracecupDiagnostic{};
    return TracecupDiagnostic{found->severity == Severity::kError ? 1 : 0, found->message,
                              found->count};
  });
  // The end of the list is no error, so it is not remembered as the last one.
  return result == CUPTI_SUCCESS && !found ? CUPTI_ERROR_MAX_LIMIT_REACHED : result;
}

CUptiResult tracecupCreateClient(TracecupClient* client) {
  if (client == nullptr) return remembered(CUPTI_ERROR_INVALID_PARAMETER);
  const std::optional<Client> created = Client::create();
  if (!created) return remembered(CUPTI_ERROR_MAX_LIMIT_REACHED);
  *client = created->handle();
  return CUPTI_SUCCESS;
}

CUptiResult tracecupDestroyClient(TracecupClient client) {
  return guarded([&] {
    const std::optional<Client> live = Client::fromHandle(client);
    if (!live || client == TRACECUP_CLASSIC_CLIENT) return CUPTI_ERROR_INVALID_PARAMETER;
    live->destroy();
    return CUPTI_SUCCESS;
  });
}

CUptiResult tracecupSetCurrentClient(TracecupClient client, TracecupClient* previous) {
  const std::optional<Client> live = Client::fromHandle(client);
  if (!live) return remembered(CUPTI_ERROR_INVALID_PARAMETER);
  if (previous != nullptr) *previous = Client::current().handle();
  currentClient = live->slot();
  return CUPTI_SUCCESS;
}
