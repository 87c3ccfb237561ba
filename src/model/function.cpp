#include "model/function.h"

#include <mutex>
#include <optional>
#include <unordered_map>
#include <unordered_set>

#include "base/diagnostics.h"
#include "base/interned.h"
#include "base/per_thread.h"
#include "driver/scopes.h"
#include "model/device.h"
#include "model/driver_callers.h"
#include "model/epochs.h"
#include "model/module.h"

namespace tracecup::model {
namespace {

// Each thread keeps its own, so that a launch takes no lock to find its kernel.
struct FunctionCache {
  uint64_t epoch = 0;
  std::unordered_map<CUfunction, Function> functions;
  Function* latest = nullptr;
  std::unordered_set<CUfunction> sighted;

  static FunctionCache& current() {
    FunctionCache& cache = PerThread<FunctionCache>::get();
    if (const uint64_t epoch = handleEpoch(); epoch != cache.epoch)
      cache = {epoch, {}, nullptr, {}};
    return cache;
  }

  Function& entryFor(CUfunction handle) {
    if (latest == nullptr || latest->handle != handle) latest = &functions[handle];
    return *latest;
  }
};

struct LegacyShapes {
  std::mutex mutex;
  std::unordered_map<CUfunction, LegacyLaunchShape> byFunction;
};

struct CacheConfigs {
  std::mutex mutex;
  std::unordered_map<CUfunction, std::pair<CUfunc_cache, ModuleHandle>> byFunction;
};

std::optional<CUfunc_cache> cacheConfigOf(CUfunction handle) {
  auto& [mutex, byFunction] = perProcess<CacheConfigs>();
  const std::lock_guard lock(mutex);
  const auto set = byFunction.find(handle);
  return set != byFunction.end() ? std::optional(set->second.first) : std::nullopt;
}

// The driver offers no test for the kind of a handle, other than to refuse the wrong kind.
Function identify(CUfunction handle) {
  Function function{.handle = handle};
  const char* name = nullptr;
  function.isLibraryKernel =
      driver::cuKernelGetName(&name, reinterpret_cast<CUkernel>(handle)) == CUDA_SUCCESS;
  if (function.isLibraryKernel || driver::cuFuncGetName(&name, handle) == CUDA_SUCCESS) {
    function.name = internName(NameKind::kSymbol, name);
  }
  if (function.isLibraryKernel) {
    driver::cuKernelGetLibrary(&function.library, reinterpret_cast<CUkernel>(handle));
  }
  return function;
}

// Null if the driver rejects the handle.
const Function* findIdentity(CUfunction handle) {
  if (handle == nullptr) return nullptr;
  FunctionCache& cache = FunctionCache::current();
  if (cache.latest != nullptr && cache.latest->handle == handle) return cache.latest;
  auto& functions = cache.functions;
  if (const auto known = functions.find(handle); known != functions.end())
    return cache.latest = &known->second;
  const driver::RelaxedCapture relaxed;
  const Function function = identify(handle);
  return function.name != nullptr ? &(functions[handle] = function) : nullptr;
}

int attributeOf(const Function& function, CUfunction_attribute which, int fallback = 0) {
  int value = 0;
  auto* kernel = reinterpret_cast<CUkernel>(function.handle);
  const CUresult result = function.isLibraryKernel
                              ? driver::cuKernelGetAttribute(&value, which, kernel, function.device)
                              : driver::cuFuncGetAttribute(&value, which, function.handle);
  return result == CUDA_SUCCESS ? value : fallback;
}

std::shared_ptr<Image> imageOf(const Function& function) {
  CUmodule own = nullptr;
  if (!function.isLibraryKernel) driver::cuFuncGetModule(&own, function.handle);
  return (own != nullptr ? moduleOf(own) : moduleOf(function.library)).image;
}

// The attribute is what the compiler used. NVIDIA's library reports what the launch takes.
int registersOf(const Function& function) {
  constexpr int kFewest = 16;
  const int compiled = attributeOf(function, CU_FUNC_ATTRIBUTE_NUM_REGS);
  if (auto image = mayTakeMoreRegisters(compiled) ? imageOf(function) : nullptr)
    askWhetherItCallsDriver(function.name, std::move(image), capabilityOf(function.device));
  return std::max(compiled, kFewest);
}

[[gnu::cold, gnu::noinline]] Function describe(CUfunction handle, CUdevice device) {
  Function function = identify(handle);
  function.device = device;
  if (function.name == nullptr) {
    warn(diagnostic::kOldDriver,
         "the driver gave no name for a kernel; names need a driver for CUDA 12.3 or later");
    function.name = "<unknown>";
  }
  function.registers = registersOf(function);
  function.staticSharedBytes = attributeOf(function, CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES);
  function.localBytes = attributeOf(function, CU_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES);
  return function;
}

[[gnu::cold, gnu::noinline]] void readSettings(Function& function) {
  const auto side = [&](CUfunction_attribute which) {
    return static_cast<uint32_t>(attributeOf(function, which));
  };
  function.cluster = {side(CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_WIDTH)};
  if (function.cluster[0] != 0) {
    function.cluster[1] = side(CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_HEIGHT);
    function.cluster[2] = side(CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_DEPTH);
  }
  function.clusterLimits.clear();
  function.cacheConfig = cacheConfigOf(function.handle).value_or(CU_FUNC_CACHE_PREFER_NONE);
  function.carveoutPercent =
      attributeOf(function, CU_FUNC_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT, -1);
  function.maxDynamicSharedBytes =
      attributeOf(function, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES);
}

}  // namespace

const Function& functionOf(CUfunction handle, const Context& context) {
  Function& function = FunctionCache::current().entryFor(handle);
  const uint64_t epoch = attributeEpoch();
  if (function.device == context.device && function.epoch == epoch) return function;
  const driver::RelaxedCapture relaxed;
  if (function.device != context.device) function = describe(handle, context.device);
  function.epoch = epoch;
  readSettings(function);
  return function;
}

const Function* findFunction(CUfunction handle, const Context& context) {
  return findIdentity(handle) != nullptr ? &functionOf(handle, context) : nullptr;
}

ClusterLimits clusterLimitsOf(const Function& function, const ClusterShape& shape) {
  constexpr size_t kMostShapesKept = 16;
  auto& known = function.clusterLimits;
  for (const auto& [each, limits] : known) {
    if (each == shape) return limits;
  }
  const auto& [block, cluster, sharedBytes] = shape;
  CUlaunchAttribute attribute{.id = CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION};
  attribute.value.clusterDim = {cluster[0], cluster[1], cluster[2]};
  const CUlaunchConfig config{cluster[0], cluster[1],  cluster[2], block[0],   block[1],
                              block[2],   sharedBytes, nullptr,    &attribute, 1};
  int largest = 0;
  int mostActive = 0;
  const driver::RelaxedCapture relaxed;
  driver::cuOccupancyMaxPotentialClusterSize(&largest, function.handle, &config);
  driver::cuOccupancyMaxActiveClusters(&mostActive, function.handle, &config);
  if (known.size() == kMostShapesKept) known.clear();
  return known
      .emplace_back(
          shape, ClusterLimits{static_cast<uint32_t>(largest), static_cast<uint32_t>(mostActive)})
      .second;
}

void noteCacheConfig(CUfunction handle, CUfunc_cache config) {
  // Some libraries set it before every launch.
  if (cacheConfigOf(handle) == config) return;
  const ModuleHandle module = moduleHandleOf(handle);
  auto& [mutex, byFunction] = perProcess<CacheConfigs>();
  const std::lock_guard lock(mutex);
  byFunction[handle] = {config, module};
  noteAttributesMayHaveChanged();
}

void forgetCacheConfigsIn(ModuleHandle module) {
  auto& [mutex, byFunction] = perProcess<CacheConfigs>();
  const std::lock_guard lock(mutex);
  std::erase_if(byFunction, [&](const auto& each) { return each.second.second == module; });
}

bool isSetAlready(CUfunction handle, CUdevice device, CUfunction_attribute attribute, int value) {
  if (attribute == CU_FUNC_ATTRIBUTE_NON_PORTABLE_CLUSTER_SIZE_ALLOWED) return true;
  const auto& functions = FunctionCache::current().functions;
  const auto known = functions.find(handle);
  if (known == functions.end()) return false;
  const Function& function = known->second;
  if (function.device != device || function.epoch != attributeEpoch()) return false;
  if (attribute == CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES)
    return function.maxDynamicSharedBytes == value;
  return attribute == CU_FUNC_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT &&
         function.carveoutPercent == value;
}

bool isFirstSight(CUfunction handle) {
  return FunctionCache::current().sighted.insert(handle).second;
}

const char* functionName(CUfunction handle) {
  const Function* function = findIdentity(handle);
  return function != nullptr ? function->name : nullptr;
}

CUlibrary libraryOf(CUfunction handle) {
  const Function* function = findIdentity(handle);
  return function != nullptr ? function->library : nullptr;
}

ModuleHandle moduleHandleOf(CUfunction handle) {
  if (CUlibrary library = libraryOf(handle)) return library;
  CUmodule own = nullptr;
  driver::cuFuncGetModule(&own, handle);
  const Module known = moduleOf(own);
  return known.image ? known.handle : own;
}

bool isInModule(CUfunction handle, ModuleHandle module) {
  if (CUlibrary library = libraryOf(handle)) return library == module;
  CUmodule own = nullptr;
  driver::cuFuncGetModule(&own, handle);
  return own == module || moduleOf(own).handle == module;
}

LegacyLaunchShape legacyShapeOf(CUfunction handle) {
  auto& [mutex, byFunction] = perProcess<LegacyShapes>();
  const std::lock_guard lock(mutex);
  const auto known = byFunction.find(handle);
  return known != byFunction.end() ? known->second : LegacyLaunchShape{};
}

void setLegacyShape(CUfunction handle, const LegacyLaunchShape& shape) {
  auto& [mutex, byFunction] = perProcess<LegacyShapes>();
  const std::lock_guard lock(mutex);
  byFunction[handle] = shape;
}

}  // namespace tracecup::model
