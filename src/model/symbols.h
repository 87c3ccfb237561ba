// What a module's code tells about itself and the driver does not.
#pragma once

#include <set>
#include <string>
#include <string_view>

#include "base/files/elf_file.h"

namespace tracecup::model {

using Names = std::set<std::string, std::less<>>;

// The kernels of a cubin that call a function of the driver's: printf, assert, malloc and the like.
Names kernelsThatCallDriver(const ElfFile& cubin);

// The __device__, __constant__ and __managed__ variables, without the compiler's own literals.
Names variablesOfCubin(const ElfFile& cubin);
// May also give names that the compiled module does not have.
Names variablesOfPtx(std::string_view ptx);

}  // namespace tracecup::model
