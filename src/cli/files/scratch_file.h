#pragma once

#include <unistd.h>

#include <cstdlib>
#include <string>

namespace tracecup::cli {

// An empty file in the folder for temporary ones, until the end of the scope.
class ScratchFile {
 public:
  ScratchFile() {
    const char* chosen = secure_getenv("TMPDIR");
    for (const char* folder : {chosen, "/tmp", "/dev/shm"}) {
      if (folder == nullptr || *folder != '/') continue;
      std::string path = std::string(folder) + "/tracecup-XXXXXX";
      if (const int file = mkstemp(path.data()); file >= 0) {
        close(file);
        path_ = path;
        return;
      }
    }
  }
  ~ScratchFile() { unlink(path_.c_str()); }
  ScratchFile(const ScratchFile&) = delete;
  ScratchFile& operator=(const ScratchFile&) = delete;

  // Empty if no folder takes one.
  const std::string& path() const { return path_; }

 private:
  std::string path_;
};

}  // namespace tracecup::cli
