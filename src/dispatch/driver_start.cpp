#include "dispatch/driver_start.h"

#include <unwind.h>

#include "delivery/exit.h"
#include "dispatch/gates.h"
#include "dispatch/source.h"
#include "model/allocation.h"
#include "model/device.h"

namespace tracecup::dispatch {
namespace {

constinit std::atomic<bool> cameBeforeStart = false;

}  // namespace

// Asking the driver instead could wait for a lock that cuInit holds.
void noteIfLoadedBy(const patch::SharedObject& driver) {
  const auto visit = [](_Unwind_Context* frame, void* module) {
    const auto* caller = reinterpret_cast<const void*>(_Unwind_GetIP(frame));
    if (!static_cast<const patch::SharedObject*>(module)->contains(caller)) return _URC_NO_REASON;
    cameBeforeStart = true;
    return _URC_END_OF_STACK;
  };
  _Unwind_Backtrace(visit, const_cast<patch::SharedObject*>(&driver));
}

bool lookForDriverStart() {
  if (!model::deviceCount()) {
    cameBeforeStart = true;
    return false;
  }
  if (!noteDriverIsUp()) return true;
  delivery::finishAtExit();  // Just before the driver shuts down, so after the program's last work.
  if (!cameBeforeStart) return true;
  model::noteDriverStart();
  forEachSource([](const Source& source) { source.announceDriverStart(); });
  return true;
}

}  // namespace tracecup::dispatch
