#pragma once

#include <cstdlib>
#include <string>

namespace tracecup {

// TMPDIR as it is now, or /tmp. The caller of a set-user-id program does not get to choose.
inline std::string temporaryFolder() {
  const char* folder = secure_getenv("TMPDIR");
  return folder != nullptr && *folder != '\0' ? folder : "/tmp";
}

}  // namespace tracecup
