#include "cli/watch/directory.h"

#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <random>
#include <set>
#include <sstream>

#include "base/text/format.h"
#include "trace/format.h"
#include "trace/process.h"

namespace tracecup::cli {
namespace {

constexpr std::string_view kPrefix = "tracecup-watch/";

uint64_t jobOfThisProcess() {
  if (!trace::rankInEnvironment()) return 0;
  std::string identity;
  for (const char* variable : {"PMIX_NAMESPACE", "PMI_KVSNAME", "SLURM_JOB_ID", "SLURM_STEP_ID",
                               "MASTER_ADDR", "MASTER_PORT"}) {
    if (const char* value = secure_getenv(variable))
      identity += formatted("{}={} ", variable, value);
  }
  return trace::TextHash()(identity.empty() ? std::to_string(getppid()) : identity) | 1U;
}

bool isAtOrBelow(uint32_t pid, uint32_t ancestor) {
  while (pid != 0 && pid != ancestor)
    pid = trace::statusOf(pid).value_or(trace::ProcessStatus()).parent;
  return pid != 0;
}

bool areOfOneJob(const KeeperName& a, const KeeperName& b) {
  return a.job != 0 && a.job == b.job && a.user == b.user;
}

}  // namespace

KeeperName KeeperName::forNewWatch() {
  KeeperName name{{}, geteuid(), static_cast<uint32_t>(getpid()), jobOfThisProcess()};
  // The random part keeps anybody from taking the name first.
  std::random_device random;
  name.socket =
      formatted("{}{}/{}/{}/{:x}{:x}", kPrefix, name.user, name.tool, name.job, random(), random());
  return name;
}

std::vector<KeeperName> KeeperName::all() {
  std::ifstream table("/proc/net/unix");
  if (!table)
    throw std::runtime_error("cannot read /proc/net/unix, which lists the watched processes");
  std::vector<KeeperName> found;
  // Each connection is listed under the name too.
  std::set<std::string> seen;
  for (std::string line; std::getline(table, line);) {
    const size_t at = line.find(" @" + std::string(kPrefix));
    if (at == std::string::npos) continue;
    KeeperName name{line.substr(at + 2)};
    std::istringstream parts(name.socket.substr(kPrefix.size()));
    char slash = 0;
    parts >> name.user >> slash >> name.tool >> slash >> name.job;
    if (parts && (name.user == geteuid() || geteuid() == 0) && seen.insert(name.socket).second)
      found.push_back(name);
  }
  std::ranges::sort(found, {}, &KeeperName::tool);
  return found;
}

bool isWatchedBy(uint32_t pid, const std::string& socket) {
  std::ifstream environment(formatted("/proc/{}/environ", pid));
  for (std::string entry; std::getline(environment, entry, '\0');) {
    if (entry.ends_with("=" + socket)) return true;
  }
  return false;
}

uint32_t anyWatchedBy(const std::string& socket) {
  std::error_code ignored;
  for (const auto& entry : std::filesystem::directory_iterator("/proc", ignored)) {
    const auto pid =
        static_cast<uint32_t>(std::strtoul(entry.path().filename().c_str(), nullptr, 10));
    if (pid != 0 && isWatchedBy(pid, socket)) return pid;
  }
  return 0;
}

std::vector<KeeperName> keepersOf(uint32_t pid) {
  std::vector<KeeperName> all = KeeperName::all();
  std::vector<KeeperName> near;
  std::ranges::copy_if(all, std::back_inserter(near), [&](const KeeperName& keeper) {
    return isAtOrBelow(keeper.tool, pid) || isWatchedBy(pid, keeper.socket) ||
           isAtOrBelow(pid, keeper.tool);
  });
  if (near.empty()) {
    throw std::runtime_error(
        trace::statusOf(pid)
            ? formatted("process {} is not under this user's tracecup watch; see tracecup ps", pid)
            : formatted("there is no process {}; see tracecup ps", pid));
  }
  std::erase_if(all, [&](const KeeperName& keeper) {
    return std::ranges::none_of(near, [&](const KeeperName& each) {
      return each.socket == keeper.socket || areOfOneJob(each, keeper);
    });
  });
  return all;
}

std::vector<KeeperName> otherRanksOf(const KeeperName& keeper) {
  if (keeper.job == 0) return {};
  std::vector<KeeperName> all = KeeperName::all();
  std::erase_if(all, [&](const KeeperName& each) {
    return each.socket == keeper.socket || !areOfOneJob(each, keeper);
  });
  return all;
}

}  // namespace tracecup::cli
