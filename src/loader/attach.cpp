#include "loader/attach.h"

#include <dlfcn.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <list>
#include <utility>

#include "base/clock.h"
#include "base/diagnostics.h"
#include "base/text/format.h"
#include "delivery/exit.h"
#include "dispatch/driver_start.h"
#include "driver/driver.h"
#include "loader/newer_functions.h"
#include "loader/patched_module.h"
#include "loader/runtime_patch.h"
#include "sources/cuda/source.h"
#include "sources/stacks/source.h"
#include "sources/stacks/table/frames.h"
#include "timing/stamps/own_kernels.h"

namespace tracecup::loader {
namespace {

using Modules = std::span<const patch::SharedObject>;

constexpr std::array<std::string_view, 1> kDriverPrefixes{"cu"};
constexpr std::array<std::string_view, 2> kLookupFunctions{"dlsym", "dlvsym"};

constinit std::atomic<uint64_t> scannedVersion = 0;
constinit std::atomic<bool> patchingFailed = false;
constinit std::atomic<bool> lookupsArePatched = false;

// A forked child inherits the patches, so it inherits this too. The loader's lock guards it.
struct Patches {
  std::list<PatchedModule> modules;
  PatchedModule* driver = nullptr;
  bool hasTriedToWatch = false;
  bool watchesLoads = false;
};

Patches& patches() {
  static auto* const kPatches = new Patches;
  return *kPatches;
}

void patchLookups();

void describeDriverSite(dispatch::Site& site) {
  const CUpti_CallbackId id = site.function->id;
  site.effects = tables::effectsOf(site.function->name);
  if (id == CUPTI_DRIVER_TRACE_CBID_cuGetProcAddress ||
      id == CUPTI_DRIVER_TRACE_CBID_cuGetProcAddress_v2) {
    site.handler = {.before = patchLookups, .seesEveryCall = true};
  } else {
    site.handler = cuda::handlerOf(*site.function);
  }
}

void patchDriver(const patch::SharedObject& module, PatchedModule& patched) {
  const patch::Functions exports = module.exportedFunctions(kDriverPrefixes);
  std::vector<Match> matches;
  for (const dispatch::ApiFunction& function : dispatch::driverFunctions()) {
    const auto found = exports.find(function.name);
    if (found != exports.end()) matches.push_back({&function, found->second});
  }
  const auto bindOwnCalls = [&] {
    driver::bind([&](std::string_view name) -> void* {
      const auto found = exports.find(name);
      return found != exports.end() ? patched.original(found->second.entry) : nullptr;
    });
  };
  // Before, for a thread that takes a patch at once; after, to pass the patches by.
  bindOwnCalls();
  if (!patched.wrap(matches, describeDriverSite)) patchingFailed = true;
  bindOwnCalls();
  watchNewerFunctions(exports, patched);
  patches().driver = &patched;
  dispatch::noteIfLoadedBy(module);
  lookupsArePatched = false;
  if (driver::cuCtxGetId.address == nullptr) {
    warn(diagnostic::kOldDriver,
         "the CUDA driver is older than CUDA 12.0, so GPU work cannot be traced; update it");
  } else if (driver::cuFuncGetName.address == nullptr) {
    warn(diagnostic::kOldDriver,
         "the CUDA driver is older than CUDA 12.3, so kernels cannot be traced; update it");
  }
}

// That another libcupti is mapped says nothing, since PyTorch always maps NVIDIA's.
void watchOtherTracer(const patch::SharedObject& module, PatchedModule& patched) {
  constexpr std::array<std::string_view, 2> kSigns{"cuptiSubscribe", "cuptiActivityEnable"};
  if (isCopyOfThisLibrary(module)) return;
  patched.precede(module.exportedFunctions(kSigns), timing::noteAnotherTracer);
}

void forgetUnloaded(Modules modules) {
  patches().modules.remove_if([&](const PatchedModule& patched) {
    if (std::any_of(modules.begin(), modules.end(),
                    [&](const patch::SharedObject& module) { return patched.describes(module); })) {
      return false;
    }
    stacks::forgetAddresses();
    if (&patched == patches().driver) {
      driver::bind([](std::string_view) { return nullptr; });
      patches().driver = nullptr;
    }
    return true;
  });
}

void scan(Modules modules) {
  forgetUnloaded(modules);
  auto& known = patches().modules;
  for (const patch::SharedObject& module : modules) {
    if (std::any_of(known.begin(), known.end(),
                    [&](const PatchedModule& patched) { return patched.describes(module); })) {
      continue;
    }
    const Nanoseconds began = readClock(CLOCK_MONOTONIC);
    PatchedModule& patched = known.emplace_back(module);
    if (module.soname().starts_with("libcupti.so")) {
      watchOtherTracer(module, patched);
    } else if (!module.soname().starts_with("libcuda.so")) {
      patchRuntime(module, patched);
      if (module.soname() == "libtorch_cpu.so")
        patched.precede(module.exportedFunctions({&stacks::kBackwardFunction, 1}),
                        stacks::noteBackwardCall);
    } else if (patches().driver == nullptr) {
      patchDriver(module, patched);
    } else {
      warn(diagnostic::kCannotPatch,
           formatted("a second CUDA driver is loaded, and is not traced: {}", module.path()));
    }
    if (const Nanoseconds took = readClock(CLOCK_MONOTONIC) - began; took > kMillisecond / 2)
      log(Severity::kDebug, formatted("{} took {} us", module.displayName(), took / kMicrosecond));
  }
}

void scanIfChanged() noexcept;

void watchLoads(Modules modules) {
  for (const patch::SharedObject& module : modules) {
    if (module.soname() != "libc.so.6" && module.soname() != "libdl.so.2") continue;
    std::vector<patch::Hook> hooks;
    for (const auto& [name, code] : module.exportedFunctions(kLookupFunctions)) {
      hooks.push_back({.kind = patch::HookKind::kPrecede,
                       .target = code,
                       .handler = reinterpret_cast<void*>(&scanIfChanged)});
    }
    patch::install(hooks);
    if (hooks.empty()) continue;
    patches().watchesLoads = hooks[0].refusal.empty();
    if (patches().watchesLoads) return;
    diagnose(Severity::kError, diagnostic::kCannotPatch,
             formatted("CUDA libraries that are loaded later cannot be traced, because dlsym "
                       "cannot be patched: {}",
                       hooks[0].refusal));
  }
}

// An exit handler would come too late for the static objects that are constructed after it is
// registered, such as those that a client first uses in a callback.
void watchExit(Modules modules) {
  constexpr std::array<std::string_view, 1> kExit{"exit"};
  for (const patch::SharedObject& module : modules) {
    if (module.soname() != "libc.so.6") continue;
    const patch::Functions exports = module.exportedFunctions(kExit);
    const auto found = exports.find(kExit[0]);
    if (found == exports.end()) continue;
    patch::Hook hook{.kind = patch::HookKind::kPrecede,
                     .target = found->second,
                     .handler = reinterpret_cast<void*>(&delivery::beginExit)};
    patch::install({&hook, 1});
    if (!hook.refusal.empty())
      log(Severity::kDebug, formatted("exit cannot be patched: {}", hook.refusal));
  }
}

// A module is listed before it is relocated, and to call it then would crash. dladdr waits for the
// dlopen calls of other threads to end.
void awaitLoader() {
  Dl_info unused{};
  dladdr(&scannedVersion, &unused);
}

void scanIfChanged() noexcept {
  const int savedErrno = errno;
  try {
    // Allocators and sanitizers call dlsym from inside the functions that a scan uses.
    static constinit thread_local bool scanning = false;
    for (uint64_t version = 0;
         !scanning && (version = patch::moduleListVersion()) != scannedVersion;) {
      const ScopedValue guard(scanning, true);
      awaitLoader();
      patch::withModulesPinned([&](Modules modules) {
        if (patch::moduleListVersion() != version) return;
        patch::installTogether([&] {
          if (!std::exchange(patches().hasTriedToWatch, true)) {
            dispatch::addSource(cuda::source());
            watchLoads(modules);
            watchExit(modules);
          }
          scan(modules);
        });
        scannedVersion = version;
      });
    }
  } catch (const std::exception& error) {
    diagnose(Severity::kError, diagnostic::kInternalError, error.what());
  }
  errno = savedErrno;
}

// A driver may hand out other addresses than it exports, and the runtime calls only those.
void patchLookups() {
  if (driver::cuGetProcAddress.address == nullptr || lookupsArePatched) return;
  std::vector<Match> matches;
  for (const dispatch::ApiFunction& function : dispatch::driverFunctions()) {
    void* address = nullptr;
    CUdriverProcAddressQueryResult status{};
    const cuuint64_t flags = function.usesPerThreadStream
                                 ? CU_GET_PROC_ADDRESS_PER_THREAD_DEFAULT_STREAM
                                 : CU_GET_PROC_ADDRESS_LEGACY_STREAM;
    if (function.version == 0) continue;
    driver::cuGetProcAddress(function.family, &address, function.version, flags, &status);
    if (address != nullptr) matches.push_back({&function, {static_cast<uint8_t*>(address)}});
  }
  patch::withModulesPinned([&](Modules modules) {
    for (const patch::SharedObject& module : modules) {
      std::vector<Match> inModule;
      std::copy_if(matches.begin(), matches.end(), std::back_inserter(inModule),
                   [&](const Match& match) { return module.contains(match.code.entry); });
      for (PatchedModule& patched : patches().modules) {
        if (!inModule.empty() && patched.describes(module))
          patched.wrap(inModule, describeDriverSite);
      }
    }
    // Only now, or another thread would go on to call an address that is not patched yet.
    lookupsArePatched = true;
  });
}

}  // namespace

bool isCopyOfThisLibrary(const patch::SharedObject& module) {
  constexpr std::array<std::string_view, 1> kOwnExport{"tracecupGetVersion"};
  return module.soname().starts_with("libcupti") && !module.exportedFunctions(kOwnExport).empty();
}

void attach() { scanIfChanged(); }

bool prepareToTrace() {
  scanIfChanged();
  patchLookups();
  bool canSeeDriver = false;
  patch::withModulesPinned(
      [&](Modules) { canSeeDriver = patches().driver != nullptr || patches().watchesLoads; });
  return canSeeDriver && !patchingFailed;
}

}  // namespace tracecup::loader
