#pragma once

#include <dlfcn.h>

#include <cstdlib>
#include <memory>
#include <string>

namespace tracecup {

// A file in the folder that the library holding `address` was built or installed in, through any
// links.
inline std::string siblingPath(const void* address, const char* name) {
  Dl_info library{};
  dladdr(address, &library);
  const std::unique_ptr<char, void (*)(void*)> real(realpath(library.dli_fname, nullptr),
                                                    std::free);
  std::string path = real ? real.get() : library.dli_fname;
  return path.replace(path.rfind('/') + 1, std::string::npos, name);
}

}  // namespace tracecup
