#include "model/module.h"

#include <algorithm>
#include <mutex>
#include <unordered_map>

#include "base/interned.h"
#include "base/per_process.h"
#include "base/text/format.h"
#include "driver/scopes.h"

namespace tracecup::model {
namespace {

struct Modules {
  std::mutex mutex;
  // An alias has a copy of its library's entry.
  std::unordered_map<ModuleHandle, Module> byHandle;
  uint64_t lastSerial = 0;
};

CUresult lookUp(const Module& module, Variable& variable) {
  auto* handle = const_cast<void*>(module.handle);
  if (!module.isLibrary()) {
    return driver::cuModuleGetGlobal(&variable.address, &variable.bytes,
                                     static_cast<CUmodule>(handle), variable.name);
  }
  auto* library = static_cast<CUlibrary>(handle);
  const CUresult result =
      driver::cuLibraryGetGlobal(&variable.address, &variable.bytes, library, variable.name);
  if (result == CUDA_SUCCESS) return result;
  const CUresult asManaged =
      driver::cuLibraryGetManaged(&variable.address, &variable.bytes, library, variable.name);
  return asManaged == CUDA_SUCCESS ? asManaged : result;
}

}  // namespace

Module rememberModule(ModuleHandle handle, const Context* context, std::shared_ptr<Image> image) {
  auto& [mutex, byHandle, lastSerial] = perProcess<Modules>();
  const std::lock_guard lock(mutex);
  return byHandle[handle] = {handle, context, std::move(image), ++lastSerial};
}

void rememberAlias(CUlibrary library, CUmodule module) {
  const Module known = moduleOf(library);
  auto& modules = perProcess<Modules>();
  const std::lock_guard lock(modules.mutex);
  if (known.image) modules.byHandle[module] = known;
}

void forgetModule(ModuleHandle handle) {
  auto& modules = perProcess<Modules>();
  const std::lock_guard lock(modules.mutex);
  const auto removed = modules.byHandle.extract(handle);
  if (removed.empty() || !removed.mapped().isLibrary()) return;
  std::erase_if(modules.byHandle, [&](const auto& each) { return each.second.handle == handle; });
}

void forgetModulesOf(const Context& context) {
  auto& modules = perProcess<Modules>();
  const std::lock_guard lock(modules.mutex);
  std::erase_if(modules.byHandle,
                [&](const auto& each) { return each.second.context == &context; });
}

Module moduleOf(ModuleHandle handle) {
  auto& modules = perProcess<Modules>();
  const std::lock_guard lock(modules.mutex);
  const auto known = modules.byHandle.find(handle);
  return known != modules.byHandle.end() ? known->second : Module{};
}

bool isLoaded(const Module& module) { return moduleOf(module.handle).serial == module.serial; }

std::vector<Module> modulesIn(const Context& context) {
  auto& modules = perProcess<Modules>();
  const std::lock_guard lock(modules.mutex);
  std::vector<Module> found;
  for (const auto& [handle, module] : modules.byHandle) {
    const bool isHere = module.isLibrary() || module.context == &context;
    if (isHere && handle == module.handle) found.push_back(module);
  }
  std::sort(found.begin(), found.end(),
            [](const Module& a, const Module& b) { return a.serial < b.serial; });
  return found;
}

Variables variablesOf(const Module& module, const Context& context) {
  using enum Image::Contents::Form;
  const Image::Contents& contents = module.image->contentsFor(context.device);
  if (contents.form == kUnreadable)
    return {{}, "its image is gone, or holds no cubin or PTX for this GPU"};
  const driver::InContext inContext(context.handle);
  Variables variables;
  for (const std::string& name : contents.variables) {
    Variable variable{internName(NameKind::kSymbol, name), 0, 0};
    const CUresult result = lookUp(module, variable);
    // Compiling PTX removes the variables that nothing uses.
    const bool wasRemoved = result == CUDA_ERROR_NOT_FOUND && contents.form == kPtx;
    if (result == CUDA_SUCCESS) {
      variables.found.push_back(variable);
    } else if (!wasRemoved) {
      variables.problem = formatted("the driver gave {} for {}", driver::errorName(result), name);
    }
  }
  return variables;
}

}  // namespace tracecup::model
