#include "ending/watch.h"

#include <array>
#include <vector>

#include "base/diagnostics.h"
#include "base/text/format.h"
#include "ending/notice.h"
#include "ending/signals.h"
#include "patch/install.h"

namespace tracecup::ending {
namespace {

// The other functions of these kinds call one of them.
constexpr std::array<std::string_view, 5> kEndingFunctions{"_exit", "execve", "execveat", "fexecve",
                                                           "sigaction"};

template <TracecupEnding How>
void before() {
  yieldToFatalSignal();
  giveNotice(How);
  yieldToFatalSignal();
}

patch::Hook hookFor(std::string_view name, const patch::FunctionCode& code) {
  if (name == "sigaction") return hookForSigaction(code);
  return {.kind = patch::HookKind::kPrecede,
          .target = code,
          .handler = reinterpret_cast<void*>(name == "_exit" ? &before<TRACECUP_ENDING_EXIT>
                                                             : &before<TRACECUP_ENDING_EXEC>)};
}

void patchLibrary(const patch::SharedObject& module) {
  const patch::Functions exports = module.exportedFunctions(kEndingFunctions);
  std::vector<std::string_view> names;
  std::vector<patch::Hook> hooks;
  for (const std::string_view name : kEndingFunctions) {
    const auto found = exports.find(name);
    if (found == exports.end()) continue;
    names.push_back(name);
    hooks.push_back(hookFor(name, found->second));
  }
  patch::install(hooks);
  for (size_t i = 0; i < hooks.size(); ++i) {
    if (hooks[i].refusal.empty()) continue;
    if (names[i] == "sigaction") leaveSignalsAlone();
    warn(diagnostic::kCannotPatch,
         formatted("a sudden end may lose the last records, because {} cannot be patched: {}",
                   names[i], hooks[i].refusal));
  }
}

}  // namespace

void patchEndings() {
  static constinit std::atomic<bool> isPatched = false;
  if (isPatched) return;
  patch::withModulesPinned([](std::span<const patch::SharedObject> modules) {
    if (isPatched) return;
    for (const patch::SharedObject& module : modules) {
      if (module.soname() == "libc.so.6" || module.soname() == "libpthread.so.0")
        patchLibrary(module);
    }
    isPatched = true;
  });
}

void watchEndings() {
  patchEndings();
  prepareNotice();
  standInForDefaults();
}

}  // namespace tracecup::ending
