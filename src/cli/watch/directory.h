// The names of the keepers' sockets, and how a caller finds them.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace tracecup::cli {

struct KeeperName {
  // For a watch that the calling process begins.
  static KeeperName forNewWatch();
  // This user's, or for root everybody's. Throws std::runtime_error.
  static std::vector<KeeperName> all();

  std::string socket;
  uint32_t user = 0;
  // The pid of `tracecup watch`.
  uint32_t tool = 0;
  // The same for the ranks of one job that each have a watch of their own, and otherwise 0.
  uint64_t job = 0;
};

// Those that watch the process, its descendants or the other ranks of its job. Throws
// std::runtime_error if there is none.
std::vector<KeeperName> keepersOf(uint32_t pid);
// Whether the process has been started under that watch. It may have left the tool's family since.
bool isWatchedBy(uint32_t pid, const std::string& socket);
// Some process of which that is so, or 0.
uint32_t anyWatchedBy(const std::string& socket);
std::vector<KeeperName> otherRanksOf(const KeeperName& keeper);

}  // namespace tracecup::cli
