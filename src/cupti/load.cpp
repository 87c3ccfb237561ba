// What happens when the library is loaded.

#include <algorithm>
#include <array>
#include <vector>

#include "base/diagnostics.h"
#include "base/settings.h"
#include "base/text/format.h"
#include "cupti/recorder.h"
#include "ending/main_thread.h"
#include "ending/watch.h"
#include "loader/attach.h"
#include "patch/install.h"

namespace tracecup::cupti {
namespace {

constexpr std::array<std::string_view, 3> kExportPrefixes{"cupti", "tracecup",
                                                          "InitializeInjection"};

void onLoad() __attribute__((constructor));

void forwardExports(const patch::SharedObject& self, const patch::SharedObject& owner) {
  const patch::Functions targets = owner.exportedFunctions(kExportPrefixes);
  std::vector<patch::Hook> hooks;
  for (const auto& [name, code] : self.exportedFunctions(kExportPrefixes)) {
    const auto target = targets.find(name);
    if (target == targets.end()) continue;
    hooks.push_back(
        {.kind = patch::HookKind::kReplace, .target = code, .handler = target->second.entry});
  }
  patch::install(hooks);
  for (const patch::Hook& hook : hooks) {
    if (hook.refusal.empty()) continue;
    diagnose(Severity::kError, diagnostic::kCannotPatch,
             formatted("{} cannot forward to {}, which was loaded first: {}", self.path(),
                       owner.path(), hook.refusal));
  }
}

// A second copy can be loaded by path, since wheels turn links into copies. Two copies would each
// patch the driver and each allow a subscriber, so the first one serves for both.
bool yieldToEarlierCopy() {
  bool yielded = false;
  patch::withModulesPinned([&](std::span<const patch::SharedObject> modules) {
    const auto self = std::find_if(modules.begin(), modules.end(), [](const auto& module) {
      return module.contains(reinterpret_cast<const void*>(&onLoad));
    });
    const auto owner = std::find_if(modules.begin(), self, loader::isCopyOfThisLibrary);
    yielded = self != modules.end() && owner != self;
    if (yielded) forwardExports(*self, *owner);
  });
  return yielded;
}

void onLoad() {
  try {
    if (yieldToEarlierCopy()) return;
    loader::attach();
    ending::watchMainThread();
    if (outputPattern().empty()) return;
    ending::patchEndings();
    loadRecorder();
  } catch (const std::exception& error) {
    diagnose(Severity::kError, diagnostic::kInternalError, error.what());
  }
}

}  // namespace
}  // namespace tracecup::cupti
