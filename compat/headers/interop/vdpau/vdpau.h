// The VDPAU types that CUDA's interop headers name, so that building needs no video SDK.
#pragma once

#include <cstdint>

using VdpDevice = uint32_t;
using VdpOutputSurface = uint32_t;
using VdpVideoSurface = uint32_t;
using VdpGetProcAddress = int(VdpDevice, uint32_t, void**);
