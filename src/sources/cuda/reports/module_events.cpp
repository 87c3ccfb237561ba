#include "sources/cuda/reports/module_events.h"

#include <algorithm>
#include <map>
#include <mutex>

#include "base/diagnostics.h"
#include "base/per_process.h"
#include "base/text/format.h"
#include "driver/driver.h"
#include "model/function.h"
#include "model/known_streams.h"
#include "sources/cuda/reports/memory_records.h"
#include "sources/cuda/reports/resource_callbacks.h"

namespace tracecup::cuda {
namespace {

// A module in one context.
struct Instance {
  uint32_t id = 0;
  // Clients keep the pointer until the module is unloaded.
  model::Cubin cubin;
};

// The module's serial, and the context.
using Key = std::pair<uint64_t, const model::Context*>;

struct Instances {
  std::mutex mutex;
  std::map<Key, Instance> byKey;
  uint32_t lastId = 0;
};

bool librariesLoadLazily() {
  CUmoduleLoadingMode mode = CU_MODULE_LAZY_LOADING;
  driver::cuModuleGetLoadingMode(&mode);
  return mode == CU_MODULE_LAZY_LOADING;
}

void notify(CUpti_CallbackIdResource id, const model::Context& context, const Instance& instance) {
  CUpti_ModuleResourceData data{instance.id, 0, nullptr};
  if (instance.cubin) {
    data.cubinSize = instance.cubin->size();
    data.pCubin = reinterpret_cast<const char*>(instance.cubin->data());
  }
  notifyResource(id, context.handle, nullptr, &data);
}

void reportVariables(const model::Module& module, const model::Context& context) {
  const model::Variables variables = model::variablesOf(module, context);
  if (!variables.problem.empty()) {
    warn(diagnostic::kVariablesMissing,
         formatted("some variables of a module have no MEMORY2 records: {}", variables.problem));
  }
  for (const model::Variable& variable : variables.found) reportVariable(variable, context);
}

// Only the first time for each module and context.
void enter(const model::Module& module, const model::Context& context) {
  auto& [mutex, byKey, lastId] = perProcess<Instances>();
  const Key key{module.serial, &context};
  Instance instance;
  {
    const std::lock_guard lock(mutex);
    if (!byKey.try_emplace(key).second) return;
    instance.id = byKey[key].id = ++lastId;
  }
  if (resourceIsWatched(CUPTI_CBID_RESOURCE_MODULE_LOADED)) {
    instance.cubin = module.image->cubinFor(context.device);
  }
  if (dispatch::isWanted(CUPTI_ACTIVITY_KIND_MEMORY2)) reportVariables(module, context);
  {
    const std::lock_guard lock(mutex);
    if (const auto known = byKey.find(key); known != byKey.end()) known->second = instance;
  }
  notify(CUPTI_CBID_RESOURCE_MODULE_LOADED, context, instance);
}

template <typename Predicate>
void leaveIf(Predicate isLeaving) {
  std::vector<std::pair<Key, Instance>> leaving;
  {
    auto& instances = perProcess<Instances>();
    const std::lock_guard lock(instances.mutex);
    std::erase_if(instances.byKey, [&](const auto& each) {
      if (isLeaving(each.first)) leaving.emplace_back(each);
      return isLeaving(each.first);
    });
  }
  std::reverse(leaving.begin(), leaving.end());  // Newest first, as NVIDIA's go.
  for (const auto& [key, instance] : leaving) {
    notify(CUPTI_CBID_RESOURCE_MODULE_UNLOAD_STARTING, *key.second, instance);
  }
}

}  // namespace

void noteNewModule(const model::Module& module) {
  if (!module.isLibrary()) return enter(module, *module.context);
  if (librariesLoadLazily()) return;
  for (const model::Context* context : model::knownContexts()) enter(module, context->owner());
}

void noteEndOfModule(const model::Module& module) {
  leaveIf([&](const Key& key) { return key.first == module.serial; });
}

void noteNewContext(const model::Context& context) {
  if (librariesLoadLazily()) return;
  for (const model::Module& module : model::modulesIn(context)) enter(module, context);
}

void noteEndOfContext(const model::Context& context) {
  leaveIf([&](const Key& key) { return key.second == &context; });
}

void noteUseOfLibrary(CUlibrary library, const model::Context* context) {
  const model::Module module = model::moduleOf(library);
  if (module.image && context != nullptr) enter(module, context->owner());
}

void noteUseOfKernel(CUfunction kernel, CUstream stream) {
  CUlibrary library = model::libraryOf(kernel);
  if (library == nullptr) {
    if (driver::cuKernelGetLibrary.address == nullptr && librariesLoadLazily()) {
      warn(diagnostic::kOldDriver,
           "the CUDA driver is older than CUDA 12.5, so lazily loaded modules may lack their "
           "callbacks and MEMORY2 records; update it, or set CUDA_MODULE_LOADING=EAGER");
    }
    return;
  }
  const auto known = model::isBuiltIn(stream) ? std::nullopt : model::knownStream(stream);
  noteUseOfLibrary(library, known ? known->context : model::currentContext());
}

}  // namespace tracecup::cuda
