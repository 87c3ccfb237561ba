#include "patch/thread_states.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cstdio>
#include <string_view>

namespace tracecup::patch {
namespace {

// Empty if the thread has gone.
class TaskFile {
 public:
  TaskFile(DIR* tasks, pid_t thread, const char* name) {
    std::snprintf(buffer_.data(), buffer_.size(), "%d/%s", thread, name);
    const int file = openat(dirfd(tasks), buffer_.data(), O_RDONLY | O_CLOEXEC);
    if (file < 0) return;
    size_ = static_cast<size_t>(std::max<ssize_t>(read(file, buffer_.data(), buffer_.size()), 0));
    close(file);
  }

  std::string_view after(std::string_view label) const {
    const std::string_view text(buffer_.data(), size_);
    const size_t found = text.find(label);
    return found != std::string_view::npos ? text.substr(found + label.size()) : "";
  }

 private:
  std::array<char, 4096> buffer_{};
  size_t size_ = 0;
};

std::optional<uint64_t> numberAtStartOf(std::string_view text, int base = 10) {
  uint64_t number = 0;
  const auto parsed = std::from_chars(text.data(), text.data() + text.size(), number, base);
  return parsed.ec == std::errc() ? std::optional(number) : std::nullopt;
}

ThreadState stateOf(DIR* tasks, pid_t thread) {
  const TaskFile status(tasks, thread, "status");
  const std::string_view state = status.after("\nState:\t").substr(0, 1);
  bool isAsleep = state != "R";
  // The file starts with the number of the system call, or with -1 outside one.
  if (state == "D" || state == "t" || state == "T")
    isAsleep = numberAtStartOf(TaskFile(tasks, thread, "syscall").after("")).has_value();
  return {thread, isAsleep, numberAtStartOf(status.after("\nSigBlk:\t"), 16).value_or(0),
          numberAtStartOf(status.after("\nvoluntary_ctxt_switches:\t")).value_or(0)};
}

}  // namespace

ThreadStates::ThreadStates() : tasks_(opendir("/proc/self/task")), self_(gettid()) {}

ThreadStates::~ThreadStates() {
  if (tasks_ != nullptr) closedir(tasks_);
}

std::optional<ThreadState> ThreadStates::next() {
  // NOLINTNEXTLINE(concurrency-mt-unsafe): the stream is this thread's own.
  while (const dirent* entry = readdir(tasks_)) {
    const auto thread = static_cast<pid_t>(numberAtStartOf(entry->d_name).value_or(0));
    if (thread != 0 && thread != self_) return stateOf(tasks_, thread);
  }
  rewinddir(tasks_);
  return std::nullopt;
}

}  // namespace tracecup::patch
