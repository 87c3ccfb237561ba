#include "sources/cuda/reports/environment.h"

#include <dlfcn.h>

#include "base/diagnostics.h"
#include "base/text/format.h"
#include "dispatch/recipients.h"
#include "driver/driver.h"
#include "model/context.h"

namespace tracecup::cuda {
namespace {

constexpr Nanoseconds kSamplePeriod = 100 * kMillisecond;

// Each of NVML's functions returns 0 for success.
class Nvml {
 public:
  using Device = void*;
  static constexpr int kSmClock = 1;
  static constexpr int kMemoryClock = 2;
  static constexpr int kGpuSensor = 0;

  bool isLoaded() const { return library_ != nullptr; }
  // For one thread. The first call can take a second.
  bool start() {
    if (!hasStarted_) hasStarted_ = call("nvmlInit_v2");
    return *hasStarted_;
  }

  template <typename... Arguments>
  bool call(const char* name, Arguments... arguments) const {
    auto* function = reinterpret_cast<int (*)(Arguments...)>(dlsym(library_, name));
    return function != nullptr && function(arguments...) == 0;
  }

  // Its numbers ignore CUDA_VISIBLE_DEVICES.
  Device find(CUdevice device) const {
    std::array<char, 32> busId{};
    Device found = nullptr;
    if (driver::cuDeviceGetPCIBusId(busId.data(), busId.size(), device) == CUDA_SUCCESS)
      call("nvmlDeviceGetHandleByPciBusId_v2", busId.data(), &found);
    return found;
  }

 private:
  void* library_ = dlopen("libnvidia-ml.so.1", RTLD_LAZY);
  std::optional<bool> hasStarted_;
};

// CUPTI has names for NVML's first four reasons.
CUpti_EnvironmentClocksThrottleReason throttleReasonsOf(unsigned long long reasons) {
  constexpr unsigned kNamed = 0xF;
  const unsigned others = reasons > kNamed ? unsigned{CUPTI_CLOCKS_THROTTLE_REASON_UNKNOWN} : 0U;
  return static_cast<CUpti_EnvironmentClocksThrottleReason>((reasons & kNamed) | others);
}

// A reading that the GPU lacks, as most lack a fan, has no record.
void sample(const Nvml& nvml, CUdevice device, const dispatch::Recipients& recipients) {
  const Nvml::Device gpu = nvml.find(device);
  if (gpu == nullptr) {
    return warn(diagnostic::kNotSupported,
                formatted("GPU {} has no ENVIRONMENT records, as NVML does not know it", device));
  }
  bool isKnown = false;
  const auto get = [&](const char* name, auto... which) {
    unsigned value = 0;
    isKnown |= nvml.call(name, gpu, which..., &value);
    return value;
  };
  using Readings = decltype(records::EnvironmentRecord::data);
  const auto send = [&](CUpti_ActivityEnvironmentKind kind, const Readings& readings) {
    if (!std::exchange(isKnown, false)) return;
    recipients.sendStamped(
        nullptr, 0,
        records::EnvironmentRecord{
            .deviceId = static_cast<uint32_t>(device), .environmentKind = kind, .data = readings});
  };
  unsigned long long reasons = 0;
  nvml.call("nvmlDeviceGetCurrentClocksThrottleReasons", gpu, &reasons);
  send(CUPTI_ACTIVITY_ENVIRONMENT_SPEED,
       {.speed{get("nvmlDeviceGetClockInfo", Nvml::kSmClock),
               get("nvmlDeviceGetClockInfo", Nvml::kMemoryClock),
               get("nvmlDeviceGetCurrPcieLinkGeneration"), get("nvmlDeviceGetCurrPcieLinkWidth"),
               throttleReasonsOf(reasons)}});
  send(CUPTI_ACTIVITY_ENVIRONMENT_TEMPERATURE,
       {.temperature{get("nvmlDeviceGetTemperature", Nvml::kGpuSensor)}});
  send(CUPTI_ACTIVITY_ENVIRONMENT_POWER,
       {.power{get("nvmlDeviceGetPowerUsage"), get("nvmlDeviceGetPowerManagementLimit")}});
  send(CUPTI_ACTIVITY_ENVIRONMENT_COOLING, {.cooling{get("nvmlDeviceGetFanSpeed")}});
}

}  // namespace

bool canSampleEnvironment() {
  if (perProcess<Nvml>().isLoaded()) return true;
  warn(diagnostic::kNotSupported,
       "ENVIRONMENT records need NVML, and libnvidia-ml.so.1 could not be loaded");
  return false;
}

void sampleEnvironment() {
  static constinit thread_local Nanoseconds last = 0;
  const Nanoseconds now = hostNow();
  if (now - last < kSamplePeriod) return;
  last = now;
  Nvml& nvml = perProcess<Nvml>();
  // Each rank of a job would otherwise ask about every GPU.
  for (const CUdevice device : model::devicesInUse()) {
    if (!nvml.start())
      return warn(diagnostic::kNotSupported, "ENVIRONMENT has no records, as NVML did not start");
    sample(nvml, device, dispatch::Recipients(CUPTI_ACTIVITY_KIND_ENVIRONMENT));
  }
  delivery::Producer::publishWithoutCallingClients();
}

}  // namespace tracecup::cuda
