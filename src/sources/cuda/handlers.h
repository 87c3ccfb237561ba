// The handlers that are written for particular driver functions. Each topic registers its own.
#pragma once

#include <array>

#include "dispatch/api_call.h"

namespace tracecup::cuda {

using dispatch::ApiCall;
using dispatch::ApiFunction;

// When a handler runs.
enum class When : uint8_t {
  kGpuWorkIsTraced,
  kAnythingIsTraced,
  // For cold calls whose effects must be known if tracing starts later.
  kAlways,
};

// The callback id of the driver function whose parameters are `Params`.
template <typename Params>
inline constexpr uint32_t kDriverId = 0;
#include "driver_ids.inc"

class Handlers {
 public:
  Handlers();

  // `Run` is called as Run(call, params). It also serves each function's per-thread variant.
  template <typename... Params, typename Run>
  void add(When when, Run /*captureless*/) {
    (addOne<Params, Run>(when), ...);
  }

  // For a function without parameters, or a handler that reads none.
  void addById(CUpti_CallbackId id, When when, void (*run)(ApiCall&));

  // Empty if there is none.
  const dispatch::Handler& find(const ApiFunction& function) const {
    return byId_.at(function.plainId);
  }

 private:
  // The struct of a function that the toolkit lacks is incomplete.
  template <typename Params, typename Run>
  void addOne([[maybe_unused]] When when) {
    if constexpr (requires { sizeof(Params); }) {
      static_assert(kDriverId<Params> != 0);
      addById(kDriverId<Params>, when, [](ApiCall& call) { Run()(call, call.params<Params>()); });
    }
  }

  std::array<dispatch::Handler, kDriverIdCount> byId_{};
};

void addAllocationHandlers(Handlers& handlers);
void addCaptureHandlers(Handlers& handlers);
void addContextHandlers(Handlers& handlers);
void addCopyHandlers(Handlers& handlers);
void addGraphHandlers(Handlers& handlers);
void addGraphLaunchHandlers(Handlers& handlers);
void addGraphQueryHandlers(Handlers& handlers);
void addGraphUpdateHandlers(Handlers& handlers);
void addHostFunctionHandlers(Handlers& handlers);
void addLaunchHandlers(Handlers& handlers);
void addMemsetHandlers(Handlers& handlers);
void addModuleHandlers(Handlers& handlers);
void addPoolHandlers(Handlers& handlers);
void addStreamHandlers(Handlers& handlers);
void addSynchronizationHandlers(Handlers& handlers);

}  // namespace tracecup::cuda
