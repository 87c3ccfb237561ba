#pragma once

#include <cuda.h>

#include <optional>
#include <string>
#include <string_view>

namespace tracecup::model {

// Nothing until the program has started the driver.
std::optional<int> deviceCount();

// 0 if the driver does not know the attribute or the device.
int attributeOf(CUdevice device, CUdevice_attribute attribute);

// 90 for compute capability 9.0.
int capabilityOf(CUdevice device);

std::string nameOf(CUdevice device);

// The driver does not say whether a GPU is virtual. A vGPU is named after its profile, which ends
// in its memory size and a letter for its type, as "NVIDIA A40-8Q" does.
bool isVirtualGpuName(std::string_view name);
// Whether the process runs under a hypervisor.
bool hostIsVirtual();

}  // namespace tracecup::model
