// CUPTI's Activity API: what is known about a device.
#include <cupti.h>

#include "cupti/guarded.h"
#include "model/device.h"

using namespace tracecup;
using namespace tracecup::cupti;

namespace {

// The oldest that the library's own PTX runs on. It needs nothing that a newer GPU could lack.
constexpr int kOldestMajor = 5;

// The driver is never started here, since that is the program's decision.
template <typename Value, typename Compute>
CUptiResult answerForDevice(CUdevice device, Value* out, Compute compute) {
  if (out == nullptr) return remembered(CUPTI_ERROR_INVALID_PARAMETER);
  const std::optional<int> count = model::deviceCount();
  if (!count) return remembered(CUPTI_ERROR_NOT_INITIALIZED);
  if (device < 0 || device >= *count) return remembered(CUPTI_ERROR_INVALID_DEVICE);
  return answer(out, compute);
}

}  // namespace

CUptiResult cuptiComputeCapabilitySupported(int major, int minor, int* support) {
  return answer(support, [&] { return major >= kOldestMajor && minor >= 0 ? 1 : 0; });
}

CUptiResult cuptiDeviceSupported(CUdevice dev, int* support) {
  return answerForDevice(dev, support,
                         [&] { return model::capabilityOf(dev) / 10 >= kOldestMajor ? 1 : 0; });
}

CUptiResult cuptiDeviceVirtualizationMode(CUdevice dev, CUpti_DeviceVirtualizationMode* mode) {
  return answerForDevice(dev, mode, [&] {
    if (model::isVirtualGpuName(model::nameOf(dev)))
      return CUPTI_DEVICE_VIRTUALIZATION_MODE_VIRTUAL_GPU;
    return model::hostIsVirtual() ? CUPTI_DEVICE_VIRTUALIZATION_MODE_PASS_THROUGH
                                  : CUPTI_DEVICE_VIRTUALIZATION_MODE_NONE;
  });
}
