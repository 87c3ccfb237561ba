#include "loader/runtime_patch.h"

#include <array>

#include "base/diagnostics.h"
#include "base/text/format.h"

namespace tracecup::loader {
namespace {

constexpr std::array<std::string_view, 2> kRuntimePrefixes{"cuda", "__cudaLaunchKernel"};
// Every runtime has this function, and nothing else does.
constexpr std::string_view kRuntimeMarker = "cudaRuntimeGetVersion";

patch::Functions runtimeSymbols(const patch::SharedObject& module) {
  if (module.soname().starts_with("libcudart")) return module.exportedFunctions(kRuntimePrefixes);
  // A static copy loads the driver itself. Reading every symbol table would take too long.
  if (!module.imports("dlopen") || module.imports("cudaGetLastError")) return {};
  // The runtime needs these too, which few of the other large libraries do.
  const bool isProgram = *module.path() == '\0';
  if (!isProgram && !module.imports("mkfifo") && !module.imports("dlvsym")) return {};
  patch::Functions symbols = module.exportedFunctions(kRuntimePrefixes);
  if (auto internal = module.internalFunctions(kRuntimePrefixes)) {
    symbols.merge(*internal);
  } else {
    warn(
        diagnostic::kUnknownRuntime,
        formatted("{} has moved or changed since it was loaded; if it holds a static CUDA runtime, "
                  "its driver calls are traced instead",
                  module.displayName()));
  }
  return symbols;
}

}  // namespace

void patchRuntime(const patch::SharedObject& module, PatchedModule& patched) {
  const patch::Functions symbols = runtimeSymbols(module);
  if (!symbols.contains(kRuntimeMarker)) return;
  const int major = runtimeMajorVersion(module.soname(), symbols);
  if (major > CUDA_VERSION / 1000) {
    warn(diagnostic::kUnknownRuntime,
         formatted("{} is a CUDA {} runtime, so its driver calls are traced instead; build "
                   "tracecup with that toolkit",
                   module.displayName(), major));
    return;
  }
  const auto [matches, ambiguous] = matchRuntimeSymbols(symbols, major);
  // The first does not load the kernel, but only CUDA 12.1 and later have it.
  auto resolveStub = symbols.find("cudaGetKernel");
  if (resolveStub == symbols.end()) resolveStub = symbols.find("cudaGetFuncBySymbol");
  void* resolver = resolveStub != symbols.end() ? resolveStub->second.entry : nullptr;
  patched.wrap(matches, [&](dispatch::Site& site) {
    site.resolveStub = reinterpret_cast<decltype(site.resolveStub)>(resolver);
  });
  if (!ambiguous.empty()) {
    warn(diagnostic::kUnknownRuntime,
         formatted("the runtime in {} is of an unknown version, so {} functions whose signature "
                   "depends on it are not traced, such as {}",
                   module.displayName(), ambiguous.size(), ambiguous[0]));
  }
}

}  // namespace tracecup::loader
