#include "trace/output/file.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <system_error>

#include "trace/format.h"
#include "trace/writer.h"

namespace tracecup::trace {
namespace {

// Opened for each use, because the program may close any descriptor and reuse its number. Locked,
// so that cutting off a failed write takes no other process's bytes.
class LockedFile {
 public:
  LockedFile(const std::string& path, int flags)
      : path_(path), file_(open(path.c_str(), O_APPEND | O_CLOEXEC | flags, 0666)) {
    if (file_ < 0) fail(errno);
    while (flock(file_, LOCK_EX) != 0 && errno == EINTR) {
    }
  }
  ~LockedFile() {
    flock(file_, LOCK_UN);  // A child forked meanwhile would otherwise keep the lock.
    close(file_);
  }
  LockedFile(const LockedFile&) = delete;
  LockedFile& operator=(const LockedFile&) = delete;

  // 0 for a device or a pipe.
  off_t size() const {
    struct stat status {};
    return fstat(file_, &status) == 0 && S_ISREG(status.st_mode) ? status.st_size : 0;
  }

  std::optional<Frame> firstFrame() const {
    std::array<char, Frame::kSize> bytes{};
    const ssize_t count = pread(file_, bytes.data(), bytes.size(), 0);
    return Frame::parse({bytes.data(), static_cast<size_t>(std::max<ssize_t>(count, 0))});
  }

  void clear() const {
    if (ftruncate(file_, 0) != 0) fail(errno);
  }

  void append(std::string_view bytes) const {
    const off_t before = size();
    // A write beyond `ulimit -f` would end the program with SIGXFSZ.
    rlimit limit{};
    if (getrlimit(RLIMIT_FSIZE, &limit) == 0 && before + bytes.size() > limit.rlim_cur) fail(EFBIG);
    while (!bytes.empty()) {
      const ssize_t written = write(file_, bytes.data(), bytes.size());
      if (written < 0 && errno != EINTR) {
        const int error = errno;
        [[maybe_unused]] const int ignored = ftruncate(file_, before);
        fail(error);
      }
      bytes.remove_prefix(static_cast<size_t>(std::max<ssize_t>(written, 0)));
    }
  }

 private:
  [[noreturn]] void fail(int error) const {
    throw std::system_error(error, std::generic_category(), "cannot write " + path_);
  }

  const std::string& path_;
  int file_;
};

}  // namespace

void appendToFile(const std::string& path, std::string_view bytes) {
  LockedFile(path, O_WRONLY).append(bytes);
}

bool claimFile(const std::string& path, const RunSettings& run) {
  const LockedFile file(path, O_RDWR | O_CREAT);
  if (file.size() != 0) {
    const std::optional<Frame> frame = file.firstFrame();
    // A run has no id if TRACECUP_OUTPUT_STARTED alone was passed on.
    if (run.id == 0 || (frame && frame->run == run.id)) return true;
    if (!run.replacesFiles) return false;
    file.clear();
  }
  file.append(traceHeader(run.id, run.began));
  return true;
}

}  // namespace tracecup::trace
