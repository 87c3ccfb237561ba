// The Checkpoint API of the libcheckpoint.so that lies beside whichever libcupti is loaded.
#pragma once

#include <cupti_checkpoint.h>
#include <dlfcn.h>

#include <stdexcept>
#include <string>

namespace tracecup::bench {

using NV::Cupti::Checkpoint::CUpti_Checkpoint;

inline std::string loadedCuptiPath() {
  Dl_info library{};
  dladdr(dlsym(RTLD_DEFAULT, "cuptiGetVersion"), &library);
  return library.dli_fname;
}

class CheckpointLibrary {
  using Function = CUptiResult (*)(CUpti_Checkpoint*);

  static Function find(const char* name) {
    std::string path = loadedCuptiPath();
    path.replace(path.rfind('/') + 1, std::string::npos, "libcheckpoint.so");
    void* library = dlopen(path.c_str(), RTLD_NOW);
    if (library == nullptr) throw std::runtime_error("cannot load " + path);
    return reinterpret_cast<Function>(dlsym(library, name));
  }

 public:
  const Function save = find("cuptiCheckpointSave");
  const Function restore = find("cuptiCheckpointRestore");
  const Function free = find("cuptiCheckpointFree");
};

}  // namespace tracecup::bench
