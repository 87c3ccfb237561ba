#include "trace/process.h"

#include <unistd.h>

#include <array>
#include <cerrno>
#include <charconv>
#include <cstdlib>
#include <cstring>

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
