// A fat binary holds one module compiled for several GPUs. Its layout is not documented: this reads
// what nvcc writes, and gives nothing for anything else.
#pragma once

#include <cstddef>
#include <vector>

#include "base/files/elf_file.h"

namespace tracecup::model {

// The fat binary that `image` is or wraps, or nothing. The driver must have accepted the image.
Bytes fatBinaryAt(const void* image);

// The cubin that a GPU of this compute capability (90 for 9.0) runs, unpacked. Empty if it has
// none.
std::vector<std::byte> cubinFor(Bytes fatBinary, int capability);
// The PTX that the driver compiles where there is no such cubin.
std::vector<std::byte> ptxFor(Bytes fatBinary, int capability);

}  // namespace tracecup::model
