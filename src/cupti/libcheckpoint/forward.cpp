// libcheckpoint.so. The main library does the work, since it is the one that sees allocations.
#include <cupti_checkpoint.h>

#include <cstdio>

#include "base/files/sibling_path.h"

namespace NV::Cupti::Checkpoint {
namespace {

// By path, because a search by name could find NVIDIA's library, both when linking and at run time.
void* loadMainLibrary() {
  const std::string path =
      tracecup::siblingPath(reinterpret_cast<void*>(&loadMainLibrary), TRACECUP_SONAME);
  void* library = dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL);
  // NOLINTNEXTLINE(concurrency-mt-unsafe): glibc keeps the message for each thread.
  if (library == nullptr) std::fprintf(stderr, "tracecup: error: no checkpoints: %s\n", dlerror());
  return library;
}

// At once, so that it is there before the program's first allocation.
void* const kMainLibrary = loadMainLibrary();

CUptiResult forward(const char* name, CUpti_Checkpoint* handle) {
  void* function = kMainLibrary != nullptr ? dlsym(kMainLibrary, name) : nullptr;
  if (function == nullptr) return CUPTI_ERROR_NOT_INITIALIZED;
  return reinterpret_cast<decltype(&cuptiCheckpointSave)>(function)(handle);
}

}  // namespace

CUptiResult cuptiCheckpointSave(CUpti_Checkpoint* const handle) {
  return forward(__func__, handle);
}
CUptiResult cuptiCheckpointRestore(CUpti_Checkpoint* const handle) {
  return forward(__func__, handle);
}
CUptiResult cuptiCheckpointFree(CUpti_Checkpoint* const handle) {
  return forward(__func__, handle);
}

}  // namespace NV::Cupti::Checkpoint
