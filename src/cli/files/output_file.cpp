#include "cli/files/output_file.h"

#include <fcntl.h>
#include <linux/limits.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

#include <atomic>
#include <csignal>
#include <filesystem>
#include <system_error>
#include <utility>

#include "base/text/format.h"
#include "trace/format.h"

namespace tracecup::cli {
namespace {

constinit std::atomic<const char*> removedIfInterrupted = nullptr;

void removeAndEnd(int signal) {
  if (const char* path = removedIfInterrupted) unlink(path);
  std::signal(signal, SIG_DFL);
  std::raise(signal);
}

// Nobody may gain access by the replacement. What cannot be copied is left at the owner alone.
void copyAccess(const std::string& path, const struct stat& status, int file) {
  constexpr const char* kList = "system.posix_acl_access";
  constexpr auto kSameOwner = static_cast<uid_t>(-1);
  if (fchown(file, status.st_uid, status.st_gid) != 0 &&
      fchown(file, kSameOwner, status.st_gid) != 0)
    return;
  std::string list(XATTR_SIZE_MAX, '\0');
  if (const ssize_t size = getxattr(path.c_str(), kList, list.data(), list.size()); size > 0) {
    fsetxattr(file, kList, list.data(), size, 0);  // This sets the mode too.
  } else {
    fremovexattr(file, kList);  // It may have inherited one from the folder.
    fchmod(file, status.st_mode & ACCESSPERMS);
  }
}

}  // namespace

void checkReplaceable(const std::string& path, bool overwrite) {
  if (!std::filesystem::exists(path)) return;
  if (!std::filesystem::is_regular_file(path))
    throw std::runtime_error(formatted("{} is not a regular file", path));
  if (!overwrite && !std::filesystem::is_empty(path))
    throw std::runtime_error(formatted("{} exists; add --force to replace it", path));
}

void checkCanWriteIn(const std::string& folder) {
  if (access(folder.c_str(), W_OK | X_OK) != 0)
    throw std::system_error(errno, std::generic_category(), "cannot write in " + folder);
}

OutputFile::OutputFile(std::string path, bool overwrite)
    : path_(std::move(path)), overwrite_(overwrite), file_(STDOUT_FILENO) {
  // So that a write beyond `ulimit -f` fails with a message.
  std::signal(SIGXFSZ, SIG_IGN);
  if (path_ == "-") return;
  checkReplaceable(path_, overwrite);
  // Replace a link's target, as a plain write would, and not the link.
  if (std::filesystem::is_symlink(path_)) path_ = std::filesystem::weakly_canonical(path_);
  // Not made from the file's own name, which may be as long as a name can be.
  const std::string partial = std::filesystem::absolute(path_).replace_filename(
      formatted("tracecup.{}.{}.partial", getpid(), trace::now()));
  struct stat replaced {};
  const bool replaces = stat(path_.c_str(), &replaced) == 0;
  file_ = open(partial.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, replaces ? 0600 : 0666);
  if (file_ < 0) fail();
  if (replaces) copyAccess(path_, replaced, file_);
  partial_ = partial;
  removedIfInterrupted = partial_.c_str();
  for (const int signal : {SIGINT, SIGTERM, SIGHUP}) {
    if (std::signal(signal, removeAndEnd) == SIG_IGN) std::signal(signal, SIG_IGN);
  }
}

OutputFile::~OutputFile() {
  if (partial_.empty()) return;
  if (file_ >= 0) close(file_);
  unlink(partial_.c_str());
  removedIfInterrupted = nullptr;
}

void OutputFile::write(std::string_view bytes) {
  // Gigabytes of output would push a running job's files out of the page cache, and new pages are
  // slower than reused ones. So the pages that have reached the disk are dropped, without waiting.
  constexpr size_t kMostCached = size_t{32} << 20U;
  cached_ += bytes.size();
  if (cached_ > kMostCached && !partial_.empty()) {
    posix_fadvise(file_, 0, 0, POSIX_FADV_DONTNEED);
    cached_ = 0;
  }
  while (!bytes.empty()) {
    const ssize_t written = ::write(file_, bytes.data(), bytes.size());
    if (written < 0 && errno != EINTR) fail();
    bytes.remove_prefix(static_cast<size_t>(std::max<ssize_t>(written, 0)));
  }
}

void OutputFile::commit() {
  if (partial_.empty()) return;
  // A file may have come in the meantime.
  checkReplaceable(path_, overwrite_);
  // A network file system may report a full disk only at close.
  if (close(std::exchange(file_, -1)) != 0 || rename(partial_.c_str(), path_.c_str()) != 0) fail();
  removedIfInterrupted = nullptr;
  partial_.clear();
}

void OutputFile::fail() const {
  const int error = errno;
  throw std::system_error(error, std::generic_category(),
                          "cannot write " + (path_ == "-" ? "to standard output" : path_));
}

}  // namespace tracecup::cli
