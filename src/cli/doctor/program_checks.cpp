#include "cli/doctor/program_checks.h"

#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>

#include "base/files/elf_file.h"
#include "base/files/mapped_file.h"
#include "base/text/format.h"
#include "cli/program/command.h"
#include "cli/program/cuda_version.h"
#include "cli/program/shared_libraries.h"

namespace tracecup::cli {
namespace {

using SharedLibraries = std::vector<SharedLibrary>;

bool changesIdentity(const std::filesystem::path& program) {
  struct stat status {};
  return stat(program.c_str(), &status) == 0 &&
         (((status.st_mode & S_ISUID) != 0 && status.st_uid != getuid()) ||
          ((status.st_mode & S_ISGID) != 0 && status.st_gid != getgid()));
}

void checkRuntime(const std::vector<std::string>& command, const SharedLibraries& libraries,
                  bool isStripped, const LibraryChoice& library, Checklist& checks) {
  const SharedLibrary* shared = findLibrary(libraries, "libcudart.so");
  const std::optional<CudaVersion> version = cudaVersionOf(command);
  constexpr const char* kAsDriverCalls = "its GPU work is traced, but with the driver's calls";
  if (!version) {
    checks.pass("runtime", "none is linked; one that the program loads later is traced too");
  } else if (version->major > library.major) {
    checks.warn("runtime", formatted("{}, which is newer than the library: {}", version->evidence,
                                     kAsDriverCalls));
  } else if (shared == nullptr && isStripped) {
    checks.warn("runtime", formatted("{}, and is stripped: {}; do not strip it, or link it with "
                                     "-cudart shared",
                                     version->evidence, kAsDriverCalls));
  } else {
    checks.pass("runtime", shared == nullptr ? version->evidence : shared->text());
  }
}

void checkOwnCupti(const SharedLibraries& libraries, const LibraryChoice& library,
                   Checklist& checks) {
  const SharedLibrary* linked = findLibrary(libraries, "libcupti.so");
  if (linked == nullptr) return;
  if (linked->name == library.path.filename()) {
    checks.pass("libcupti", "it takes the place of the program's " + linked->text());
  } else {
    checks.warn("libcupti", "the program's own profiler stays on " + linked->text());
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

  const SharedLibraries libraries = file ? sharedLibrariesOf(program) : SharedLibraries();
  // A missing libcupti does no harm if the preloaded library has its name.
  const auto missing =
      std::find_if(libraries.begin(), libraries.end(), [&](const SharedLibrary& each) {
        return !each.path && each.name != library.path.filename();
      });
  if (missing == libraries.end()) {
    checks.pass("program", name);
  } else {
    checks.fail("program", name + " cannot start: " + missing->text());
  }
  checkOwnCupti(libraries, library, checks);
  const bool isStripped =
      file && file->symbolCount() == 0 && !file->section(".nvFatBinSegment").empty();
  checkRuntime(command, libraries, isStripped, library, checks);
}

}  // namespace tracecup::cli
