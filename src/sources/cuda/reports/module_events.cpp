#include "sources/cuda/reports/module_events.h"

#include <algorithm>
#include <map>
#include <mutex>
#include <set>

#include "base/diagnostics.h"
#include "base/per_process.h"
#include "base/text/format.h"
#include "dispatch/recipients.h"
#include "driver/driver.h"
#include "model/function.h"
#include "model/known_streams.h"
#include "sources/cuda/reports/memory_records.h"
#include "sources/cuda/reports/resource_callbacks.h"

namespace tracecup::cuda {
namespace {

struct LaunchedFunction {
  uint32_t id = 0;
  // For each client, the generation after the last in which it had the record.
  std::array<uint32_t, kMaxClients> reportedBefore{};
};

// A module in one context.
struct Instance {
  uint32_t id = 0;
  // Clients keep the pointer until the module is unloaded.
  model::Cubin cubin;
  // By each launched kernel's interned name, and the id of its context, which may be a green one.
  std::map<std::pair<const char*, uint32_t>, LaunchedFunction> functions;
};

// The module's serial, and the context.
using Key = std::pair<uint64_t, const model::Context*>;

struct Instances {
  std::mutex mutex;
  std::map<Key, Instance> byKey;
  uint32_t lastId = 0;
};

// A record points at its cubin, and may be read at any time.
struct ReportedCubins {
  std::mutex mutex;
  std::set<model::Cubin> all;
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

void reportModule(const Instance& instance, const model::Context& context) {
  const dispatch::Recipients recipients(CUPTI_ACTIVITY_KIND_MODULE);
  if (!recipients) return;
  records::ModuleRecord record{.contextId = context.id, .id = instance.id};
  if (instance.cubin) {
    auto& [mutex, all] = perProcess<ReportedCubins>();
    const std::lock_guard lock(mutex);
    all.insert(instance.cubin);
    record.cubinSize = static_cast<uint32_t>(instance.cubin->size());
    record.cubin = instance.cubin->data();
  }
  recipients.sendStamped(&context, 0, record);
}

// Once for each client, however often the kernel is launched.
void reportFunction(CUfunction kernel, const model::Module& module, const model::Context& context) {
  static constinit std::atomic<uint32_t> lastFunctionId = 0;
  dispatch::Recipients recipients(CUPTI_ACTIVITY_KIND_FUNCTION);
  const char* name = model::functionName(kernel);
  if (name == nullptr) return;
  records::FunctionRecord record{.contextId = context.id, .name = name};
  {
    auto& instances = perProcess<Instances>();
    const std::lock_guard lock(instances.mutex);
    // Modules that are older than the library share one, whose id is 0.
    Instance& instance = instances.byKey[{module.serial, &context.owner()}];
    LaunchedFunction& function = instance.functions[{name, context.id}];
    if (function.id == 0) function.id = ++lastFunctionId;
    recipients.keepIf([&](const client::ActivityState& activity) {
      const uint32_t next = activity.generation() + 1;
      return activity.wantsIn(context.id, CUPTI_ACTIVITY_KIND_FUNCTION) &&
             std::exchange(function.reportedBefore[activity.slot()], next) != next;
    });
    record.id = function.id;
    record.moduleId = instance.id;
  }
  recipients.sendStamped(&context, 0, record);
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
  if (cubinsAreWanted()) instance.cubin = module.image->cubinFor(context.device);
  reportModule(instance, context);
  if (variablesAreWanted()) reportVariables(module, context);
  {
    const std::lock_guard lock(mutex);
    if (const auto known = byKey.find(key); known != byKey.end())
      known->second.cubin = instance.cubin;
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
    if (instance.id != 0) notify(CUPTI_CBID_RESOURCE_MODULE_UNLOAD_STARTING, *key.second, instance);
  }
}

}  // namespace

bool cubinsAreWanted() {
  return resourceIsWatched(CUPTI_CBID_RESOURCE_MODULE_LOADED) ||
         dispatch::isWanted(CUPTI_ACTIVITY_KIND_MODULE);
}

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
  if (library == nullptr && driver::cuKernelGetLibrary.address == nullptr &&
      librariesLoadLazily()) {
    warn(diagnostic::kOldDriver,
         "the CUDA driver is older than CUDA 12.5, so lazily loaded modules may lack their "
         "callbacks and MEMORY2 records; update it, or set CUDA_MODULE_LOADING=EAGER");
  }
  const bool hasRecord = dispatch::isWanted(CUPTI_ACTIVITY_KIND_FUNCTION);
  if (library == nullptr && !hasRecord) return;
  const auto known = model::isBuiltIn(stream) ? std::nullopt : model::knownStream(stream);
  const model::Context* context = known ? known->context : model::currentContext();
  if (library != nullptr) noteUseOfLibrary(library, context);
  if (!hasRecord || context == nullptr) return;
  // Its module may have been loaded while nobody watched.
  const model::Module module = model::moduleOf(model::moduleHandleOf(kernel));
  if (module.image) enter(module, context->owner());
  reportFunction(kernel, module, *context);
}

}  // namespace tracecup::cuda
