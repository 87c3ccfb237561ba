#include <dlfcn.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <utility>

#include "sim.h"

using namespace sim;

namespace {

void checkDevice(CUdevice device) {
  require(device >= 0 && device < kDevices, CUDA_ERROR_INVALID_DEVICE);
}

// The real driver loads this library and starts it before cuInit returns.
void runInjection() {
  const char* path = secure_getenv("CUDA_INJECTION64_PATH");
  void* library = path != nullptr ? dlopen(path, RTLD_NOW) : nullptr;
  void* start = library != nullptr ? dlsym(library, "InitializeInjection") : nullptr;
  if (start != nullptr) reinterpret_cast<int (*)()>(start)();
}

int connectionsAskedFor() {
  const char* text = secure_getenv("CUDA_DEVICE_MAX_CONNECTIONS");
  const long count = text != nullptr ? std::strtol(text, nullptr, 10) : 0;
  return count > 0 ? static_cast<int>(std::min<long>(count, kMostConnections)) : 8;
}

int attributeOf(CUdevice device, CUdevice_attribute attribute) {
  const Multiprocessors& sms = state().multiprocessors.at(device);
  const int capability = state().capabilities.at(device);
  const std::map<CUdevice_attribute, int> meaningful{
      {CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, capability / 10},
      {CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, capability % 10},
      {CU_DEVICE_ATTRIBUTE_WARP_SIZE, kWarp},
      {CU_DEVICE_ATTRIBUTE_MPS_ENABLED, 0},
      {CU_DEVICE_ATTRIBUTE_NUMA_CONFIG, 0},
      {CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT, sms.count},
      {CU_DEVICE_ATTRIBUTE_MAX_BLOCKS_PER_MULTIPROCESSOR, sms.each.blocks},
      {CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR, sms.each.threads},
      {CU_DEVICE_ATTRIBUTE_MAX_REGISTERS_PER_MULTIPROCESSOR, sms.each.registers},
      {CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_MULTIPROCESSOR, sms.each.sharedMemory},
      {CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK, kMostThreads},
      // Lower on the second device, so that a test can tell it from the SM's.
      {CU_DEVICE_ATTRIBUTE_MAX_REGISTERS_PER_BLOCK, kRegistersPerSm >> device},
      {CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK, kDefaultSharedMemory},
      {CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN, sms.mostSharedMemoryPerBlock()},
      {CU_DEVICE_ATTRIBUTE_RESERVED_SHARED_MEMORY_PER_BLOCK, kReservedSharedMemory},
  };
  // Each of the others has its own value, so that a test can tell them apart.
  return meaningful.contains(attribute) ? meaningful.at(attribute) : 1024 + 32 * attribute;
}

// The real driver refuses every call from here on.
void shutDown() {
  const std::lock_guard lock(state().mutex);
  state().hasShutDown = true;
}

}  // namespace

CUresult cuInit(unsigned flags) {
  static std::once_flag injected;
  std::call_once(injected, runInjection);
  const auto body = [&] {
    require(flags == 0);
    const char* visible = secure_getenv("CUDA_VISIBLE_DEVICES");
    require(visible == nullptr || *visible != '\0', CUDA_ERROR_NO_DEVICE);
    if (state().connections == 0) state().connections = connectionsAskedFor();
    if (!std::exchange(state().initialised, true)) std::atexit(shutDown);
  };
  return call(body, Needs::kNothing);
}

extern "C" [[gnu::visibility("hidden"), gnu::used]] CUresult answerDriverVersion(int* version) {
  const auto body = [&] {
    require(version != nullptr);
    *version = CUDA_VERSION;
  };
  return call(body, Needs::kNothing, "cuDriverGetVersion");
}

#ifdef __x86_64__
// A slow prologue, so that a test on a small machine catches threads inside it.
[[gnu::naked, gnu::aligned(16)]] CUresult cuDriverGetVersion(int* /*version*/) {
  asm("push %rbp; pause; pause; pop %rbp; jmp answerDriverVersion");
}
#else
CUresult cuDriverGetVersion(int* version) { return answerDriverVersion(version); }
#endif

CUresult cuGetErrorName(CUresult error, const char** name) {
  // Never destroyed: the real driver still names errors after it has shut down.
  static const auto& kNames = *new std::map<CUresult, const char*>{
      {CUDA_SUCCESS, "CUDA_SUCCESS"},
      {CUDA_ERROR_INVALID_VALUE, "CUDA_ERROR_INVALID_VALUE"},
      {CUDA_ERROR_OUT_OF_MEMORY, "CUDA_ERROR_OUT_OF_MEMORY"},
      {CUDA_ERROR_DEINITIALIZED, "CUDA_ERROR_DEINITIALIZED"},
      {CUDA_ERROR_NO_DEVICE, "CUDA_ERROR_NO_DEVICE"},
      {CUDA_ERROR_NOT_FOUND, "CUDA_ERROR_NOT_FOUND"},
      {CUDA_ERROR_ILLEGAL_ADDRESS, "CUDA_ERROR_ILLEGAL_ADDRESS"},
  };
  const auto found = kNames.find(error);
  *name = found != kNames.end() ? found->second : nullptr;
  return *name != nullptr ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

CUresult cuDeviceGetCount(int* count) {
  return answer(count, [] { return kDevices; });
}

CUresult cuDeviceGet(CUdevice* device, int ordinal) {
  return answer(device, [&] {
    checkDevice(ordinal);
    return ordinal;
  });
}

CUresult cuDeviceGetName(char* name, int length, CUdevice device) {
  return call([&] {
    checkDevice(device);
    std::snprintf(name, static_cast<size_t>(length), "tracecup simulated GPU (no hardware)");
  });
}

CUresult cuDeviceGetPCIBusId(char* id, int length, CUdevice device) {
  return call([&] {
    checkDevice(device);
    std::snprintf(id, static_cast<size_t>(length), "0000:1%d:00.0", device);
  });
}

CUresult cuDeviceTotalMem(size_t* bytes, CUdevice device) {
  return answer(bytes, [&] {
    checkDevice(device);
    return kDeviceMemory;
  });
}

CUresult cuDeviceGetUuid(CUuuid* uuid, CUdevice device) {
  return answer(uuid, [&] {
    checkDevice(device);
    return CUuuid{{'s', 'i', 'm', static_cast<char>('0' + device)}};
  });
}

CUresult cuDeviceGetAttribute(int* value, CUdevice_attribute attribute, CUdevice device) {
  return answer(value, [&] {
    checkDevice(device);
    return attributeOf(device, attribute);
  });
}
