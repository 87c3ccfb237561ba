// Which handler belongs to which driver function. Each topic registers its own.
#pragma once

#include <array>

#include "dispatch/api_call.h"

namespace tracecup::intercept {

// The callback id of the driver function whose parameters are `Params`.
template <typename Params>
inline constexpr uint32_t kDriverId = 0;
#include "driver_ids.inc"

class Handlers {
 public:
  using When = Handler::When;

  // `Run` is called as Run(call, params). It also serves each function's per-thread variant.
  template <typename... Params, typename Run>
  void add(When when, Run /*captureless*/) {
    (addOne<Params, Run>(when), ...);
  }

  // For a function without parameters, or a handler that reads none.
  void addById(CUpti_CallbackId id, When when, void (*run)(ApiCall&)) {
    byId_.at(id) = {when, run};
  }

  // Whether what is known of a graph may be wrong if a call of the function is missed.
  static bool affectsGraphs(const ApiFunction& function);
  // kNone for those whose handlers tell the loan of a graph themselves.
  static GraphUse graphUseOf(const ApiFunction& function);

  // Any other function that takes a stream is assumed to put work on it.
  static Handler of(const ApiFunction& function);

 private:
  Handlers();
  static Handler meaningOf(const ApiFunction& function);

  // The struct of a function that the toolkit lacks is incomplete.
  template <typename Params, typename Run>
  void addOne([[maybe_unused]] When when) {
    if constexpr (requires { sizeof(Params); }) {
      static_assert(kDriverId<Params> != 0);
      addById(kDriverId<Params>, when, [](ApiCall& call) { Run()(call, call.params<Params>()); });
    }
  }

  std::array<Handler, CUPTI_DRIVER_TRACE_CBID_SIZE> byId_{};
};

void addAllocationHandlers(Handlers& handlers);
void addCaptureHandlers(Handlers& handlers);
void addContextHandlers(Handlers& handlers);
void addCopyHandlers(Handlers& handlers);
void addGraphHandlers(Handlers& handlers);
void addGraphLaunchHandlers(Handlers& handlers);
void addGraphQueryHandlers(Handlers& handlers);
void addGraphUpdateHandlers(Handlers& handlers);
void addLaunchHandlers(Handlers& handlers);
void addLookupHandlers(Handlers& handlers);
void addMemsetHandlers(Handlers& handlers);
void addModuleHandlers(Handlers& handlers);
void addPoolHandlers(Handlers& handlers);
void addStartHandlers(Handlers& handlers);
void addStreamHandlers(Handlers& handlers);
void addSynchronizationHandlers(Handlers& handlers);

}  // namespace tracecup::intercept
