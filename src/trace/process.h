// The process that an event comes from.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

namespace tracecup::trace {

// A process's place in a job of mpirun, torchrun or srun.
struct Rank {
  uint32_t index = 0;
  uint32_t count = 0;

  bool operator==(const Rank&) const = default;
};

struct Process {
  // Unique among the traces that are read together. It is the pid, unless an earlier process has
  // that.
  uint32_t id = 0;
  uint32_t pid = 0;
  uint64_t began = 0;
  std::string name;
  std::string host;
  std::optional<Rank> rank;

  // For example "python (rank 3 on node7)".
  std::string label() const {
    return rank ? name + " (rank " + std::to_string(rank->index) + " on " + host + ")" : name;
  }
};

// The calling process, with the current time as `began`.
Process thisProcess();

std::string hostName();

// What /proc says of a process.
struct ProcessStatus {
  uint32_t parent = 0;
  // On the wall clock, to within a hundredth of a second.
  uint64_t started = 0;
};
// Nothing if it has ended.
std::optional<ProcessStatus> statusOf(uint32_t pid);
// False for one of another host.
bool isRunning(const Process& process);

// The rank that mpirun, torchrun or srun gave the calling process. Nothing in a job of one rank.
std::optional<Rank> rankInEnvironment();

}  // namespace tracecup::trace
