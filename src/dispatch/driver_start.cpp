#include "dispatch/driver_start.h"

#include <unwind.h>

#include "delivery/lifetime.h"
#include "model/allocation.h"
#include "model/device.h"
#include "sources/cuda/handlers.h"
#include "sources/cuda/reports/resource_callbacks.h"
#include "sources/cuda/reports/resource_records.h"

namespace tracecup::intercept {
namespace {

constinit std::atomic<bool> cameBeforeStart = false;

}  // namespace

// Asking the driver instead could wait for a lock that cuInit holds.
void noteIfLoadedBy(const patch::Module& driver) {
  const auto visit = [](_Unwind_Context* frame, void* module) {
    const auto* caller = reinterpret_cast<const void*>(_Unwind_GetIP(frame));
    if (!static_cast<const patch::Module*>(module)->contains(caller)) return _URC_NO_REASON;
    cameBeforeStart = true;
    return _URC_END_OF_STACK;
  };
  _Unwind_Backtrace(visit, const_cast<patch::Module*>(&driver));
}

bool lookForDriverStart() {
  if (!model::deviceCount()) {
    cameBeforeStart = true;
    return false;
  }
  if (!awaitsDriverStart.exchange(false)) return true;
  updateGates();
  activity::finishAtExit();  // Just before the driver shuts down, so after the program's last work.
  if (!cameBeforeStart) return true;
  model::sawDriverStart = true;
  reportDevices(Audience(CUPTI_ACTIVITY_KIND_DEVICE));
  notifyResource(CUPTI_CBID_RESOURCE_CU_INIT_FINISHED, nullptr);
  return true;
}

void addStartHandlers(Handlers& handlers) {
  handlers.addById(CUPTI_DRIVER_TRACE_CBID_cuInit, Handler::When::kAlways, [](ApiCall& call) {
    if (call.proceed() && awaitsDriverStart) lookForDriverStart();
  });
}

}  // namespace tracecup::intercept
