#include "loader/newer_functions.h"

#include <set>

#include "base/diagnostics.h"
#include "base/text/format.h"
#include "dispatch/gates.h"
#include "driver/driver.h"
#include "graph/deferred_snapshot.h"
#include "sources/cuda/handlers.h"
#include "sources/cuda/work/executables.h"

namespace tracecup::intercept {
namespace {

std::string newerFunction() {
  return formatted("a driver function that is newer than CUDA {}.{}, which tracecup was built with",
                   CUDA_VERSION / 1000, CUDA_VERSION % 1000 / 10);
}

// Our own calls reach these functions through their patches, and no exception may leave one.
template <void (*Observe)()>
void ifProgramsCall() noexcept try {
  if (!driver::insideOwnCall) Observe();
} catch (const std::exception& error) {
  diagnose(Severity::kError, diagnostic::kInternalError, error.what());
}

void beforeNewerWork() {
  if (gpuWorkIsTraced)
    warn(diagnostic::kUntracedWork,
         formatted("GPU work is not traced if it comes from {}", newerFunction()));
}

void beforeNewerEdit() { graph::prepareForGraphCall(false); }

void beforeNewerUpdate() {
  beforeNewerEdit();
  stopFollowingExecutables(formatted("a graph was changed by {}", newerFunction()));
}

}  // namespace

void watchNewerFunctions(const patch::Functions& exports, PatchedModule& driver) {
  std::set<uint8_t*> seen;
  for (const ApiFunction& function : driverFunctions()) {
    if (const auto found = exports.find(function.name); found != exports.end())
      seen.insert(found->second.entry);
  }
  patch::Functions work;
  patch::Functions edits;
  patch::Functions updates;
  for (const auto& [name, code] : exports) {
    const ApiFunction function{.name = name.c_str()};
    if (!seen.insert(code.entry).second) continue;
    if (function.startsTracedWork()) {
      work[name] = code;
    } else if (function.updatesExecutable()) {
      updates[name] = code;
    } else if (Handlers::graphUseOf(function) != GraphUse::kNone) {
      edits[name] = code;
    }
  }
  driver.precede(work, ifProgramsCall<beforeNewerWork>);
  driver.precede(edits, ifProgramsCall<beforeNewerEdit>);
  driver.precede(updates, ifProgramsCall<beforeNewerUpdate>);
}

}  // namespace tracecup::intercept
