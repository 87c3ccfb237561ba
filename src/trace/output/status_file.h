#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace tracecup::trace {

// A temporary file through which the recorders of a run tell `tracecup run` what it cannot learn
// from a trace.
class StatusFile {
 public:
  enum class Entry : char {
    // The path of a trace that a process writes.
    kTracePath = 'F',
    // The message of a failure to write one.
    kWriteFailure = 'E',
    // The pid of a process that has begun to capture, and of one that has written the last capture
    // that the run allows.
    kCaptureBegan = 'B',
    kCapturesComplete = 'C',
  };

  // With an empty path, as in a run without the tool, nothing is stored.
  explicit StatusFile(std::string path) : path_(std::move(path)) {}

  void append(Entry kind, std::string_view text) const;
  // Without repeats, in the order of arrival.
  std::vector<std::string> read(Entry kind) const;

 private:
  std::string path_;
};

}  // namespace tracecup::trace
