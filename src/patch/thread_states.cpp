#include "patch/thread_states.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <charconv>
#include <cstdio>
#include <string_view>

namespace tracecup::patch {
namespace {

// Empty if it cannot be read.
class TaskFile {
 public:
  TaskFile(DIR* tasks, pid_t thread, const char* name) {
    std::snprintf(buffer_.data(), buffer_.size(), "%d/%s", thread, name);
    const int file = openat(dirfd(tasks), buffer_.data(), O_RDONLY | O_CLOEXEC);
    isMissing_ = file < 0 && (errno == ENOENT || errno == ESRCH);
    if (file < 0) return;
    size_ = static_cast<size_t>(std::max<ssize_t>(read(file, buffer_.data(), buffer_.size()), 0));
    isMissing_ = size_ == 0;
    close(file);
  }

  bool isMissing() const { return isMissing_; }

  std::string_view after(std::string_view label) const {
    const std::string_view text(buffer_.data(), size_);
    const size_t found = text.find(label);
    return found != std::string_view::npos ? text.substr(found + label.size()) : "";
  }

 private:
  std::array<char, 4096> buffer_{};
  size_t size_ = 0;
  bool isMissing_ = false;
};

std::optional<uint64_t> numberAtStartOf(std::string_view text, int base = 10) {
  uint64_t number = 0;
  const auto parsed = std::from_chars(text.data(), text.data() + text.size(), number, base);
  return parsed.ec == std::errc() ? std::optional(number) : std::nullopt;
}

// The line ends with the stack pointer and the program counter.
uintptr_t stackPointerIn(std::string_view call) {
  call = call.substr(0, call.rfind(' '));
  return numberAtStartOf(call.substr(call.rfind('x') + 1), 16).value_or(0);
}

}  // namespace

ThreadStates::ThreadStates() : tasks_(opendir("/proc/self/task")), self_(gettid()) {}

ThreadStates::~ThreadStates() {
  if (tasks_ != nullptr) closedir(tasks_);
}

std::optional<pid_t> ThreadStates::next() {
  // NOLINTNEXTLINE(concurrency-mt-unsafe): the stream is this thread's own.
  while (const dirent* entry = readdir(tasks_)) {
    const auto thread = static_cast<pid_t>(numberAtStartOf(entry->d_name).value_or(0));
    if (thread != 0 && thread != self_) return thread;
  }
  rewinddir(tasks_);
  return std::nullopt;
}

ThreadState ThreadStates::of(pid_t thread) const {
  const TaskFile status(tasks_, thread, "status");
  const std::string_view letter = status.after("\nState:\t").substr(0, 1);
  if (status.isMissing() || letter == "Z" || letter == "X") return {};
  ThreadState state{letter == "S", numberAtStartOf(status.after("\nSigBlk:\t"), 16).value_or(0)};
  if (letter == "R") return state;
  // It starts with the number of the system call, with -1 outside one, or with "running".
  const TaskFile file(tasks_, thread, "syscall");
  const std::string_view call = file.after("");
  if (call.empty()) return state;
  state.isAsleep = numberAtStartOf(call).has_value();
  if (state.isAsleep) state.stackPointer = stackPointerIn(call);
  return state;
}

}  // namespace tracecup::patch
