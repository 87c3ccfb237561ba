// The Checkpoint API of the libcheckpoint.so that lies beside a libcupti.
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

  static Function find(std::string path, const char* name) {
    path.replace(path.rfind('/') + 1, std::string::npos, "libcheckpoint.so");
    void* library = dlopen(path.c_str(), RTLD_NOW);
    if (library == nullptr) throw std::runtime_error("cannot load " + path);
    return reinterpret_cast<Function>(dlsym(library, name));
  }

 public:
  explicit CheckpointLibrary(const std::string& cupti = loadedCuptiPath())
      : save(find(cupti, "cuptiCheckpointSave")),
        restore(find(cupti, "cuptiCheckpointRestore")),
        free(find(cupti, "cuptiCheckpointFree")) {}

  const Function save;
  const Function restore;
  const Function free;
};

}  // namespace tracecup::bench
