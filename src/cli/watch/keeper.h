// The process that holds the histories of one `tracecup watch`, and answers callers. It is apart
// from the program, so that it outlives a kill, and so that no caller can hold the program up.
#pragma once

#include <functional>

#include "cli/watch/alarm.h"
#include "watch/socket.h"

namespace tracecup::cli {

struct KeeperOptions {
  std::string socket;
  uint64_t history = 0;
  uint64_t hang = 0;
  // Runs in a child process, where it can ask for a snapshot as any caller does.
  std::function<void(const Alarm::Cause&)> writeHistory;
};

// Starts it, and returns at once. It ends after the tool and all processes under it.
// Throws std::system_error.
void startKeeper(watch::Socket listener, const KeeperOptions& options);

}  // namespace tracecup::cli
