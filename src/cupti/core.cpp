// CUPTI's version, result and lifetime functions.
#include <cupti.h>

#include <algorithm>
#include <utility>

#include "client/client.h"
#include "cupti/client_lifetime.h"
#include "cupti/guarded.h"

using namespace tracecup::cupti;
using tracecup::ClientSet;
using tracecup::client::Client;

namespace {

struct ResultName {
  CUptiResult result;
  const char* name;
};

// NOLINTNEXTLINE(modernize-avoid-c-arrays): the generated rows give the size.
constexpr ResultName kResultNames[] = {
#include "result_names.inc"
};

CUptiResult nameResult(CUptiResult result, const char** name) {
  if (name == nullptr) return remembered(CUPTI_ERROR_INVALID_PARAMETER);
  const auto* found = std::find_if(std::begin(kResultNames), std::end(kResultNames),
                                   [&](const ResultName& each) { return each.result == result; });
  const bool known = found != std::end(kResultNames);
  *name = known ? found->name : "<unknown>";
  return remembered(known ? CUPTI_SUCCESS : CUPTI_ERROR_INVALID_PARAMETER);
}

}  // namespace

CUptiResult cuptiGetVersion(uint32_t* version) {
  return answer(version, [] { return CUPTI_API_VERSION; });
}

CUptiResult cuptiGetResultString(CUptiResult result, const char** str) {
  return nameResult(result, str);
}

CUptiResult cuptiGetErrorMessage(CUptiResult result, const char** str) {
  return nameResult(result, str);
}

CUptiResult cuptiGetLastError() { return takeLastError(); }

CUptiResult cuptiFinalize() {
  return guarded([] {
    const ClientSet peers = Client::current().peers();
    int subscribers = 0;
    for (const auto slot : peers) subscribers += Client::at(slot).isOfSubscription() ? 1 : 0;
    // As the header says, one subscriber cannot end the others' tracing.
    if (subscribers > 1) return CUPTI_SUCCESS;
    for (const auto slot : peers) finalize(Client::at(slot), Client::at(slot).subscriber.handle());
    return CUPTI_SUCCESS;
  });
}
