#include "cores.h"

#include <gtest/gtest.h>
#include <sched.h>

#include <filesystem>
#include <fstream>

namespace simulation {

std::optional<pid_t> pollerThread() {
  for (const auto& task : std::filesystem::directory_iterator("/proc/self/task")) {
    std::string name;
    std::ifstream(task.path() / "comm") >> name;
    if (name == "tracecup-poll") return std::stoi(task.path().filename());
  }
  return std::nullopt;
}

void keepToThisCore() {
  cpu_set_t one{};
  CPU_SET(sched_getcpu(), &one);
  ASSERT_EQ(sched_setaffinity(0, sizeof one, &one), 0);
}

void keepPollerApart() {
  cpu_set_t others{};
  ASSERT_EQ(sched_getaffinity(0, sizeof others, &others), 0);
  const std::optional<pid_t> poller = CPU_COUNT(&others) > 1 ? pollerThread() : std::nullopt;
  if (!poller) return;
  keepToThisCore();
  CPU_CLR(sched_getcpu(), &others);
  ASSERT_EQ(sched_setaffinity(*poller, sizeof others, &others), 0);
}

}  // namespace simulation
