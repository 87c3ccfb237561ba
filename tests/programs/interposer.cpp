// Stands between a program and the driver, as tools that share or remote a GPU do.
#include <cuda.h>
#include <dlfcn.h>

#include <cstdio>

CUresult cuLaunchKernel(CUfunction f, unsigned gridX, unsigned gridY, unsigned gridZ,
                        unsigned blockX, unsigned blockY, unsigned blockZ, unsigned shared,
                        CUstream stream, void** arguments, void** extra) {
  std::fputs("interposed\n", stderr);
  auto* next = reinterpret_cast<decltype(&cuLaunchKernel)>(dlsym(RTLD_NEXT, "cuLaunchKernel"));
  return next(f, gridX, gridY, gridZ, blockX, blockY, blockZ, shared, stream, arguments, extra);
}
