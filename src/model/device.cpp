#include "model/device.h"

#include <array>

#include "base/read_file.h"
#include "driver/driver.h"

namespace tracecup::model {

std::optional<int> deviceCount() {
  int count = 0;
  if (driver::cuDeviceGetCount(&count) != CUDA_SUCCESS) return std::nullopt;
  return count;
}

int attributeOf(CUdevice device, CUdevice_attribute attribute) {
  int value = 0;
  return driver::cuDeviceGetAttribute(&value, attribute, device) == CUDA_SUCCESS ? value : 0;
}

int capabilityOf(CUdevice device) {
  return attributeOf(device, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR) * 10 +
         attributeOf(device, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR);
}

std::string nameOf(CUdevice device) {
  std::array<char, 256> name{};
  driver::cuDeviceGetName(name.data(), name.size() - 1, device);
  return name.data();
}

bool isVirtualGpuName(std::string_view name) {
  const size_t dash = name.rfind('-');
  if (dash == std::string_view::npos) return false;
  const std::string_view profile = name.substr(dash + 1);
  if (profile.size() < 2) return false;
  const size_t last = profile.size() - 1;
  return profile.find_first_not_of("0123456789") == last && profile.find_first_of("ABCQ") == last;
}

bool hostIsVirtual() {
  return readFile("/proc/cpuinfo").value_or("").find(" hypervisor") != std::string::npos;
}

}  // namespace tracecup::model
