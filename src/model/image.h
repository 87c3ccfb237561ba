// What the loaded images tell about their kernels and the driver does not.
#pragma once

#include <cuda.h>

#include <set>
#include <string>
#include <string_view>

#include "base/elf_file.h"

namespace tracecup::model {

using KernelNames = std::set<std::string, std::less<>>;

// The kernels of a cubin that call a function of the driver's: printf, assert, malloc and the like.
KernelNames kernelsThatCallDriver(Bytes cubin);

// A module or a library.
using ImageOwner = const void*;

// Call once the driver has accepted `image`. A fat binary is unpacked only when it is asked about,
// so only one that is part of a mapped file, and thus stays, is remembered.
void rememberImage(ImageOwner owner, const void* image);
// For the module that holds a library's kernels in one context.
void shareImage(ImageOwner from, ImageOwner to);
void forgetImage(ImageOwner owner);

// False, too, if the image is not known.
bool callsDriver(ImageOwner owner, std::string_view kernel, CUdevice device);

}  // namespace tracecup::model
