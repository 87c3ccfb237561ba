#include "driver/driver.h"

#include <dlfcn.h>

#include <cstdint>

namespace tracecup::driver {
namespace {

// An address inside the driver itself: the entries may point at moved prologues.
const void* addressInDriver() {
  const char* name = nullptr;
  cuGetErrorName(CUDA_SUCCESS, &name);
  return name;
}

}  // namespace

void bind(const std::function<void*(std::string_view)>& find) {
  const auto findOrOlder = [&](std::string_view name) {
    void* address = find(name);
    // Drivers before CUDA 12.8 have only the first version.
    const bool hasOlder = name == "cuEventElapsedTime_v2";
    return address == nullptr && hasOlder ? find("cuEventElapsedTime") : address;
  };
#define TRACECUP_QUOTE(name) #name
#define TRACECUP_BIND_ENTRY(name) (name).address = findOrOlder(TRACECUP_QUOTE(name));
  TRACECUP_DRIVER_FUNCTIONS(TRACECUP_BIND_ENTRY)
#undef TRACECUP_BIND_ENTRY
#undef TRACECUP_QUOTE
  cuDeviceGetWholeUuid.address = find("cuDeviceGetUuid");
}

void keepLoaded() {
  static constinit std::atomic<bool> kept = false;
  if (kept.exchange(true)) return;
  Dl_info driver{};
  if (dladdr(addressInDriver(), &driver) == 0) return;
  dlopen(driver.dli_fname, RTLD_LAZY | RTLD_NOLOAD | RTLD_NODELETE);
}

const char* errorName(CUresult result) {
  const char* name = nullptr;
  return cuGetErrorName(result, &name) == CUDA_SUCCESS ? name : "an unknown error";
}

}  // namespace tracecup::driver
