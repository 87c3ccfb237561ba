#pragma once

#include <sys/stat.h>

#include <utility>

namespace tracecup::recorder {

// Tells whether a descriptor of ours still is. The program may close any, and reuse its number.
class DescriptorIdentity {
 public:
  DescriptorIdentity() = default;
  explicit DescriptorIdentity(int descriptor)
      : descriptor_(descriptor), file_(fileOf(descriptor)) {}

  bool holds() const { return file_ != File() && fileOf(descriptor_) == file_; }
  int descriptor() const { return descriptor_; }

 private:
  using File = std::pair<dev_t, ino_t>;

  static File fileOf(int descriptor) {
    struct stat status {};
    return fstat(descriptor, &status) == 0 ? File(status.st_dev, status.st_ino) : File();
  }

  int descriptor_ = -1;
  File file_;
};

}  // namespace tracecup::recorder
