#include "trace/output/file.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <chrono>
#include <system_error>
#include <thread>

#include "trace/chunk_decoder.h"
#include "trace/format.h"
#include "trace/writer.h"

namespace tracecup::trace {
namespace {

// Its holder may be stopped, as by a debugger. Then this process goes on without the lock, and does
// not wait again until it has had it. Each append is one write, which others' do not split.
bool lock(int file) {
  using namespace std::chrono_literals;
  static constinit std::atomic<bool> isStuck = false;
  const auto deadline = std::chrono::steady_clock::now() + (isStuck ? 0ms : 250ms);
  while (flock(file, LOCK_EX | LOCK_NB) != 0 && (errno == EWOULDBLOCK || errno == EINTR)) {
    if (std::chrono::steady_clock::now() >= deadline) {
      isStuck = true;
      return false;
    }
    std::this_thread::sleep_for(50us);
  }
  isStuck = false;
  return true;
}

// Opened for each use, because the program may close any descriptor and reuse its number. Locked,
// so that cutting off a failed write takes no other process's bytes.
class LockedFile {
 public:
  LockedFile(const std::string& path, int flags, int borrowed = -1)
      : path_(path),
        file_(borrowed >= 0 ? borrowed : open(path.c_str(), O_APPEND | O_CLOEXEC | flags, 0666)),
        isBorrowed_(borrowed >= 0) {
    if (file_ < 0) fail(errno);
    isLocked_ = lock(file_);
  }
  ~LockedFile() {
    flock(file_, LOCK_UN);  // A child forked meanwhile would otherwise keep the lock.
    if (!isBorrowed_) close(file_);
  }
  LockedFile(const LockedFile&) = delete;
  LockedFile& operator=(const LockedFile&) = delete;

  bool isLocked() const { return isLocked_; }

  // Nothing for a device or a pipe.
  std::optional<off_t> size() const {
    struct stat status {};
    const bool isRegular = fstat(file_, &status) == 0 && S_ISREG(status.st_mode);
    return isRegular ? std::optional(status.st_size) : std::nullopt;
  }

  std::string read(off_t from, size_t size) const {
    std::string bytes(size, '\0');
    bytes.resize(std::max<ssize_t>(pread(file_, bytes.data(), size, from), 0));
    return bytes;
  }

  // A run has no id if TRACECUP_OUTPUT_STARTED alone was passed on.
  bool isOfRun(uint64_t run) const {
    const std::optional<Frame> frame = Frame::parse(read(0, Frame::kSize));
    return run == 0 || (frame && frame->run == run);
  }

  void cutTo(off_t size) const {
    if (ftruncate(file_, size) != 0) fail(errno);
  }

  void append(std::string_view bytes) const {
    const off_t before = size().value_or(0);
    // A write beyond `ulimit -f` would end the program with SIGXFSZ.
    rlimit limit{};
    if (getrlimit(RLIMIT_FSIZE, &limit) == 0 && before + bytes.size() > limit.rlim_cur) fail(EFBIG);
    for (size_t done = 0; done < bytes.size();) {
      const ssize_t written = write(file_, bytes.data() + done, bytes.size() - done);
      if (written < 0 && errno != EINTR) {
        const int error = errno;
        if (size() == before + static_cast<off_t>(done)) std::ignore = ftruncate(file_, before);
        fail(error);
      }
      done += static_cast<size_t>(std::max<ssize_t>(written, 0));
    }
  }

 private:
  [[noreturn]] void fail(int error) const {
    throw std::system_error(error, std::generic_category(), "cannot write " + path_);
  }

  const std::string& path_;
  int file_;
  bool isBorrowed_;
  bool isLocked_ = false;
};

// SIGKILL can end a write between two pages. Perfetto would read nothing after such a chunk.
void cutTornChunk(const LockedFile& file, off_t size) {
  constexpr off_t kLongestSearch = 4 << 20;
  const auto tail = [&](off_t bytes) {
    return file.read(size - std::min(bytes, size), std::min(bytes, size));
  };
  if (tail(Trailer::kEnd.size()) == Trailer::kEnd) return;
  const std::string bytes = tail(kLongestSearch);
  size_t end = bytes.rfind(Frame::kStart);
  if (end == std::string::npos) return;
  const std::optional<Frame> last = Frame::parse(std::string_view(bytes).substr(end));
  if (last && end + Frame::kSize + last->size <= bytes.size()) {
    end += Frame::kSize + last->size;
    // Anything but the start of a frame is somebody else's, and is reported as damage.
    if (!Frame::kStart.starts_with(std::string_view(bytes).substr(end))) return;
  }
  // One that has given up on the lock may be writing.
  if (file.size() == size) file.cutTo(size - static_cast<off_t>(bytes.size() - end));
}

std::optional<uint32_t> userOf(const LockedFile& file) try {
  constexpr size_t kLongestHeader = 4096;
  const std::string start = file.read(0, kLongestHeader);
  const std::optional<Frame> frame = Frame::parse(start);
  if (!frame || frame->run == 0) return std::nullopt;
  ChunkDecoder header;
  header.begin(frame->version, std::string_view(start).substr(Frame::kSize, frame->size));
  header.next();
  const Process& creator = header.packets().process();
  const bool isInUse = creator.pid != static_cast<uint32_t>(getpid()) && isRunning(creator);
  return isInUse ? std::optional(creator.pid) : std::nullopt;
} catch (const ReadError&) {
  return std::nullopt;
}

}  // namespace

void appendToFile(const std::string& path, std::string_view bytes) {
  LockedFile(path, O_WRONLY).append(bytes);
}

bool appendChunks(const std::string& path, uint64_t run, std::string_view chunks, int descriptor) {
  const LockedFile file(path, O_RDWR, descriptor);
  if (const std::optional<off_t> size = file.size()) {
    if (!file.isOfRun(run)) return false;
    if (file.isLocked()) cutTornChunk(file, *size);
  }
  file.append(chunks);
  return true;
}

std::optional<uint32_t> userOf(const std::string& path) { return userOf(LockedFile(path, O_RDWR)); }

bool claimFile(const std::string& path, const RunSettings& run) {
  const LockedFile file(path, O_RDWR | O_CREAT);
  if (file.size().value_or(0) != 0) {
    if (file.isOfRun(run.id)) return true;
    if (!run.replacesFiles || userOf(file)) return false;
    file.cutTo(0);
  }
  file.append(traceHeader(run.id, run.began));
  return true;
}

}  // namespace tracecup::trace
