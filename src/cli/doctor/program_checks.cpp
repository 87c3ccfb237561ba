#include "cli/doctor/program_checks.h"

#include <sys/stat.h>
#include <unistd.h>

#include <sstream>

#include "base/files/elf_file.h"
#include "base/files/mapped_file.h"
#include "base/text/format.h"
#include "cli/program/command.h"
#include "cli/program/cuda_version.h"

namespace tracecup::cli {
namespace {

// Such as "libcudart.so.13 => /usr/lib/libcudart.so.13", from what ldd prints. Empty for none.
std::string loadedLike(const std::string& libraries, std::string_view part) {
  std::istringstream lines(libraries);
  for (std::string line; std::getline(lines >> std::ws, line);) {
    if (line.starts_with(part) || line.ends_with(part)) return line.substr(0, line.rfind(" (0x"));
  }
  return "";
}

bool changesIdentity(const std::filesystem::path& program) {
  struct stat status {};
  return stat(program.c_str(), &status) == 0 &&
         (((status.st_mode & S_ISUID) != 0 && status.st_uid != getuid()) ||
          ((status.st_mode & S_ISGID) != 0 && status.st_gid != getgid()));
}

void checkRuntime(const std::vector<std::string>& command, const std::string& libraries,
                  bool isStripped, const LibraryChoice& library, Checklist& checks) {
  const std::string shared = loadedLike(libraries, "libcudart.so");
  const std::optional<CudaVersion> version = cudaVersionOf(command);
  constexpr const char* kAsDriverCalls = "its GPU work is traced, but with the driver's calls";
  if (!version) {
    checks.pass("runtime", "none is linked; one that the program loads later is traced too");
  } else if (version->major > library.major) {
    checks.warn("runtime", formatted("{}, which is newer than the library: {}", version->evidence,
                                     kAsDriverCalls));
  } else if (shared.empty() && isStripped) {
    checks.warn("runtime", formatted("{}, and is stripped: {}; do not strip it, or link it with "
                                     "-cudart shared",
                                     version->evidence, kAsDriverCalls));
  } else {
    checks.pass("runtime", shared.empty() ? version->evidence : shared);
  }
}

void checkOwnCupti(const std::string& libraries, const LibraryChoice& library, Checklist& checks) {
  const std::string linked = loadedLike(libraries, "libcupti.so");
  if (linked.empty()) return;
  if (linked.starts_with(library.path.filename().string() + " ")) {
    checks.pass("libcupti", "it takes the place of the program's " + linked);
  } else {
    checks.warn("libcupti", "the program's own profiler stays on " + linked);
  }
}

}  // namespace

void checkProgram(const std::vector<std::string>& command, const LibraryChoice& library,
                  Checklist& checks) {
  const std::filesystem::path program = programNamed(command[0]);
  if (program.empty()) return checks.fail("program", command[0] + " is not an executable file");
  const MappedFile contents(program);
  const std::optional<ElfFile> file = ElfFile::parse(contents.bytes());
  const std::string name = program.string();
  if (file && file->section(".interp").empty())
    return checks.fail("program", name + " is statically linked, so no library can be preloaded");
  if (file && changesIdentity(program))
    return checks.fail("program",
                       name + " is set-user-id or set-group-id, so it ignores LD_PRELOAD");

  const std::string libraries = file ? standardOutputOf({"ldd", absolute(program)}) : "";
  // The preloaded library stands in for that one.
  const std::string missing = loadedLike(libraries, "not found");
  if (missing.empty() || missing.starts_with(library.path.filename().string())) {
    checks.pass("program", name);
  } else {
    checks.fail("program", name + " cannot start: " + missing);
  }
  checkOwnCupti(libraries, library, checks);
  const bool isStripped =
      file && file->symbolCount() == 0 && !file->section(".nvFatBinSegment").empty();
  checkRuntime(command, libraries, isStripped, library, checks);
}

}  // namespace tracecup::cli
