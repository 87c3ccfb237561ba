#include "cli/cuda_version.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <sstream>

#include "base/format.h"
#include "cli/command.h"

namespace tracecup::cli {
namespace {

namespace fs = std::filesystem;

// Nothing if the command cannot be run. Its errors are dropped.
std::string standardOutputOf(const std::vector<std::string>& command) {
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) != 0) return {};
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, ends[1], STDOUT_FILENO);
  posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
  posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, "/dev/null", O_WRONLY, 0);
  const std::vector<char*> arguments = argumentVector(command);
  pid_t child = 0;
  const int error =
      posix_spawnp(&child, arguments[0], &actions, nullptr, arguments.data(), environ);
  posix_spawn_file_actions_destroy(&actions);
  close(ends[1]);

  std::string output;
  std::array<char, 4096> part{};
  for (ssize_t size = 0; (size = read(ends[0], part.data(), part.size())) > 0;)
    output.append(part.data(), size);
  close(ends[0]);
  if (error == 0) waitpid(child, nullptr, 0);
  return output;
}

bool isRunnableFile(const fs::path& path) {
  std::error_code ignored;
  return access(path.c_str(), X_OK) == 0 && fs::is_regular_file(path, ignored);
}

// Empty if the word names no program.
fs::path programNamed(const std::string& word) {
  if (word.find('/') != std::string::npos) return isRunnableFile(word) ? word : "";
  const char* path = std::getenv("PATH");  // NOLINT(concurrency-mt-unsafe): one thread.
  std::istringstream folders(path != nullptr ? path : "");
  for (std::string folder; std::getline(folders, folder, ':');) {
    if (fs::path program = fs::path(folder.empty() ? "." : folder) / word; isRunnableFile(program))
      return program;
  }
  return {};
}

// A program's own CUPTI client comes first, since it cannot use another version's library.
std::optional<CudaVersion> versionLinkedBy(const fs::path& file) {
  const std::string libraries = standardOutputOf({"ldd", fs::absolute(file)});
  for (const std::string name : {"libcupti.so.", "libcudart.so."}) {
    const size_t found = libraries.find('\t' + name);
    if (found == std::string::npos) continue;
    const auto major =
        static_cast<int>(std::strtol(&libraries[found + 1 + name.size()], nullptr, 10));
    return CudaVersion{major, formatted("{} links {}{}", file.string(), name, major)};
  }
  return std::nullopt;
}

// Each static runtime has a function that the other lacks, and its name survives stripping.
std::optional<CudaVersion> versionBuiltInto(const fs::path& program) {
  const int file = open(program.c_str(), O_RDONLY | O_CLOEXEC);
  if (file < 0) return std::nullopt;
  const auto size = static_cast<size_t>(lseek(file, 0, SEEK_END));
  void* bytes = mmap(nullptr, size, PROT_READ, MAP_PRIVATE, file, 0);
  close(file);
  if (bytes == MAP_FAILED) return std::nullopt;
  const auto has = [&](std::string_view name) {
    return memmem(bytes, size, name.data(), name.size()) != nullptr;
  };
  const bool is12 = has("cudaGetDeviceProperties_v2");
  const bool is13 = has("cudaMemGetDefaultMemPool");
  munmap(bytes, size);
  if (is12 == is13) return std::nullopt;
  const int major = is12 ? 12 : 13;
  return CudaVersion{major,
                     formatted("{} holds a static CUDA {} runtime", program.string(), major)};
}

std::optional<CudaVersion> versionInstalledFor(const fs::path& python) {
  // PyTorch comes first, because other packages may have brought another runtime.
  constexpr std::array kWitnesses{"torch/lib/libtorch_global_deps.so",
                                  "nvidia/cu13/lib/libcudart.so.13",
                                  "nvidia/cuda_runtime/lib/libcudart.so.12"};
  const std::string searchPath =
      standardOutputOf({python, "-c", R"(import sys; print("\n".join(sys.path)))"});
  for (const std::string witness : kWitnesses) {
    std::istringstream folders(searchPath);
    for (std::string folder; std::getline(folders, folder);) {
      const fs::path file = fs::path(folder) / witness;
      if (access(file.c_str(), R_OK) != 0) continue;
      if (!witness.ends_with(".so")) {
        return CudaVersion{std::stoi(file.extension().string().substr(1)),
                           formatted("{} has {}", python.string(), file.string())};
      }
      if (auto version = versionLinkedBy(file)) return version;
    }
  }
  return std::nullopt;
}

bool isPython(const fs::path& program) {
  const std::string name = program.filename();
  return name.starts_with("python") &&
         name.find_first_not_of("0123456789.t", 6) == std::string::npos;
}

std::optional<CudaVersion> versionOfProgram(const fs::path& program) {
  if (isPython(program)) return versionInstalledFor(program);
  std::array<char, 256> start{};
  std::ifstream(program).get(start.data(), start.size());
  if (!std::string_view(start.data()).starts_with("#!")) {
    const auto linked = versionLinkedBy(program);
    return linked ? linked : versionBuiltInto(program);
  }
  std::istringstream interpreter(&start[2]);
  for (std::string word; interpreter >> word;) {
    if (const fs::path python = programNamed(word); isPython(python))
      return versionInstalledFor(python);
  }
  return std::nullopt;
}

}  // namespace

std::optional<CudaVersion> cudaVersionOf(const std::vector<std::string>& command) {
  for (const std::string& word : command) {
    const fs::path program = programNamed(word);
    if (auto version = program.empty() ? std::nullopt : versionOfProgram(program)) return version;
  }
  return std::nullopt;
}

std::optional<CudaVersion> cudaVersionOfDriver() {
  // This one function works without starting the driver.
  void* driver = dlopen("libcuda.so.1", RTLD_LAZY | RTLD_LOCAL);
  auto* query = reinterpret_cast<int (*)(int*)>(
      driver != nullptr ? dlsym(driver, "cuDriverGetVersion") : nullptr);
  int version = 0;
  if (query == nullptr || query(&version) != 0) return std::nullopt;
  return CudaVersion{version / 1000, formatted("the driver is for CUDA {}", version / 1000)};
}

}  // namespace tracecup::cli
