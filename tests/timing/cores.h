// Where the test's thread and the library's poller run.
#pragma once

#include <sys/types.h>

#include <optional>

namespace simulation {

std::optional<pid_t> pollerThread();

// Threads that start later inherit this.
void keepToThisCore();

// On the launching thread's core the poller yields after every pass, so that on a busy machine it
// would see nothing in any round. This does nothing until it has started, or with only one core.
void keepPollerApart();

}  // namespace simulation
