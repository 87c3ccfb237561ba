#include "trace/process.h"

#include <unistd.h>

#include <array>
#include <cerrno>
#include <charconv>
#include <cstdlib>
#include <cstring>
#include <fstream>
#include <iterator>
#include <sstream>
#include <vector>

#include "trace/format.h"

namespace tracecup::trace {
namespace {

// The environment variables that a launcher sets.
struct Launcher {
  const char* rank;
  const char* count;
  // Tells this launcher from others that use the same two variables. Null if none does.
  const char* alsoSets = nullptr;
};

// One launcher often starts another, so the innermost comes first: torchrun, Open MPI, MPICH and
// its derivatives, anything else that starts PyTorch's ranks, and srun.
constexpr std::array<Launcher, 5> kLaunchers{{
    {"RANK", "WORLD_SIZE", "LOCAL_WORLD_SIZE"},
    {"OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE"},
    {"PMI_RANK", "PMI_SIZE"},
    {"RANK", "WORLD_SIZE"},
    {"SLURM_PROCID", "SLURM_STEP_NUM_TASKS"},
}};

std::optional<uint32_t> numberInVariable(const char* name) {
  const char* text = secure_getenv(name);
  if (text == nullptr) return std::nullopt;
  uint32_t number = 0;
  const auto [end, error] = std::from_chars(text, text + std::strlen(text), number);
  return error == std::errc() && *end == '\0' ? std::optional(number) : std::nullopt;
}

}  // namespace

Process thisProcess() {
  const auto pid = static_cast<uint32_t>(getpid());
  return {pid, pid, now(), program_invocation_short_name, hostName(), rankInEnvironment()};
}

std::string hostName() {
  std::array<char, 256> name{};
  gethostname(name.data(), name.size() - 1);
  return name.data();
}

std::optional<ProcessStatus> statusOf(uint32_t pid) {
  std::string text;
  std::getline(std::ifstream("/proc/" + std::to_string(pid) + "/stat"), text, '\0');
  // The name before these may hold anything.
  std::istringstream fields(text.substr(text.rfind(')') + 1));
  const std::vector<std::string> after{std::istream_iterator<std::string>(fields), {}};
  constexpr size_t kStartTime = 19;
  if (after.size() <= kStartTime || after[0] == "Z") return std::nullopt;
  timespec up{};
  clock_gettime(CLOCK_BOOTTIME, &up);
  const uint64_t booted = now() - up.tv_sec * kSecond - up.tv_nsec;
  return ProcessStatus{static_cast<uint32_t>(std::stoul(after[1])),
                       booted + std::stoull(after[kStartTime]) * (kSecond / sysconf(_SC_CLK_TCK))};
}

bool isRunning(const Process& process) {
  const auto status = process.host == hostName() ? statusOf(process.pid) : std::nullopt;
  // One that started later only has the same pid.
  return status && status->started <= process.began + kSecond / 50;
}

std::optional<Rank> rankInEnvironment() {
  for (const Launcher& launcher : kLaunchers) {
    if (launcher.alsoSets != nullptr && !numberInVariable(launcher.alsoSets)) continue;
    const auto index = numberInVariable(launcher.rank);
    const uint32_t count = numberInVariable(launcher.count).value_or(0);
    if (count > 1 && index && *index < count) return Rank{*index, count};
  }
  return std::nullopt;
}

}  // namespace tracecup::trace
