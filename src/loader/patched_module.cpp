#include "loader/patched_module.h"

#include <algorithm>
#include <array>

#include "base/diagnostics.h"
#include "base/text/format.h"
#include "dispatch/gates.h"
#include "sources/cuda/kernel_name.h"
#include "sources/cuda/source.h"

namespace tracecup::loader {
namespace {

// Null if every call must be seen.
const std::atomic<bool>* gateOf(const dispatch::Site& site) {
  const dispatch::Handler& handler = site.handler;
  if (handler.seesEveryCall) return nullptr;
  if (tables::isGetter(site.function->name)) return &dispatch::gateOfGetters();
  const bool isPlain = site.function->domain == CUPTI_CB_DOMAIN_DRIVER_API && handler.isEmpty();
  return isPlain ? &dispatch::gateOfPlainDriverCalls() : &dispatch::gateOfAnyCall();
}

// Frameworks and their libraries call these for nearly every operation.
bool isFrequent(const patch::Hook& hook) {
  static constexpr auto kFamilies =
      std::to_array<std::string_view>({"cuCtxGetCurrent",
                                       "cuCtxGetDevice",
                                       "cuCtxSetCurrent",
                                       "cuDeviceGetAttribute",
                                       "cuDevicePrimaryCtxGetState",
                                       "cuEventQuery",
                                       "cuEventRecord",
                                       "cuKernelGetFunction",
                                       "cuLaunchKernel",
                                       "cuLaunchKernelEx",
                                       "cuMemsetD8Async",
                                       "cuOccupancyMaxActiveBlocksPerMultiprocessorWithFlags",
                                       "cuStreamIsCapturing",
                                       "cuStreamWaitEvent",
                                       "cudaEventQuery",
                                       "cudaEventRecord",
                                       "cudaGetDevice",
                                       "cudaGetLastError",
                                       "cudaLaunchKernel",
                                       "cudaLaunchKernelExC",
                                       "cudaMemcpyAsync",
                                       "cudaPeekAtLastError",
                                       "cudaSetDevice",
                                       "cudaStreamIsCapturing",
                                       "cudaStreamWaitEvent"});
  const std::string_view family = static_cast<const dispatch::Site*>(hook.tag)->function->family;
  return std::find(kFamilies.begin(), kFamilies.end(), family) != kFamilies.end();
}

}  // namespace

PatchedModule::PatchedModule(const patch::SharedObject& module)
    : base_(module.base()), path_(module.path()), name_(module.displayName()) {}

PatchedModule::~PatchedModule() {
  for (const patch::Stubs& stubs : stubs_) stubs.release();
}

bool PatchedModule::describes(const patch::SharedObject& module) const {
  if (module.base() != base_ || module.path() != path_) return false;
  if (patchedEntry_ == nullptr) return true;
  return module.contains(patchedEntry_) && patch::isDiverted(patchedEntry_);
}

bool PatchedModule::wrap(std::span<const Match> matches,
                         const std::function<void(dispatch::Site&)>& describe) {
  std::vector<patch::Hook> hooks;
  for (const auto& [function, code] : matches) {
    // Two names for one address cannot be told apart, so the first has it.
    const auto [entry, isNew] = sites_.try_emplace(code.entry);
    if (!isNew) continue;
    dispatch::Site& site = entry->second;
    site = {.function = function,
            .original = code.entry,
            .kernelName = cuda::kernelNameFinder(*function)};
    describe(site);
    hooks.push_back({.target = code,
                     .handler = function->wrapper,
                     .gate = gateOf(site),
                     .tag = &site,
                     .original = &site.original});
  }
  if (hooks.empty()) return true;
  // Their stubs then share a page and a few cache lines.
  std::stable_partition(hooks.begin(), hooks.end(), isFrequent);

  std::vector<bool> jumpedAlready;
  jumpedAlready.reserve(hooks.size());
  for (const patch::Hook& hook : hooks)
    jumpedAlready.push_back(patch::isDiverted(hook.target.entry));
  stubs_.push_back(patch::install(hooks));
  reportRefusals(hooks);
  size_t installed = 0;
  for (size_t i = 0; i < hooks.size(); ++i) {
    if (!hooks[i].refusal.empty()) continue;
    ++installed;
    if (!jumpedAlready[i]) patchedEntry_ = hooks[i].target.entry;
  }
  log(Severity::kDebug, formatted("patched {} entry points in {}", installed, name_));
  return installed > 0;
}

void PatchedModule::precede(const patch::Functions& functions, void (*observe)()) {
  std::vector<patch::Hook> hooks;
  for (const auto& [name, code] : functions) {
    hooks.push_back({.kind = patch::HookKind::kPrecede,
                     .target = code,
                     .handler = reinterpret_cast<void*>(observe)});
  }
  if (!hooks.empty()) stubs_.push_back(patch::install(hooks));
}

void* PatchedModule::original(uint8_t* entry) const {
  const auto site = sites_.find(entry);
  return site != sites_.end() ? site->second.original : entry;
}

void PatchedModule::reportRefusals(std::span<const patch::Hook> hooks) const {
  std::map<std::string_view, std::vector<const char*>> namesByReason;
  for (const patch::Hook& hook : hooks) {
    if (hook.refusal.empty()) continue;
    const dispatch::Site& site = *static_cast<const dispatch::Site*>(hook.tag);
    namesByReason[hook.refusal].push_back(site.function->name);
    cuda::noteUnpatched(site.effects);
  }
  for (const auto& [reason, names] : namesByReason) {
    const std::string others = names.size() > 1 ? formatted(" and {} more", names.size() - 1) : "";
    diagnose(names.size() == hooks.size() ? Severity::kError : Severity::kWarning,
             diagnostic::kCannotPatch,
             formatted("cannot trace {}{} in {}: {}", names[0], others, name_, reason));
  }
}

}  // namespace tracecup::loader
