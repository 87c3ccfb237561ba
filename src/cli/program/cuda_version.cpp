#include "cli/program/cuda_version.h"

#include <dlfcn.h>
#include <unistd.h>

#include <array>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <sstream>

#include "base/files/mapped_file.h"
#include "base/text/format.h"
#include "cli/program/command.h"
#include "cli/program/shared_libraries.h"

namespace tracecup::cli {
namespace {

namespace fs = std::filesystem;

// In order of precedence: a program's own CUPTI client cannot use another version's library.
constexpr std::array<std::string_view, 2> kCudaLibraries{"libcupti.so.", "libcudart.so."};

// The files that tell which CUDA a Python environment has. PyTorch comes first, because
// other packages may have brought another runtime.
constexpr std::array kPythonCudaFiles{"torch/lib/libtorch_global_deps.so",
                                      "nvidia/cu13/lib/libcudart.so.13",
                                      "nvidia/cuda_runtime/lib/libcudart.so.12"};

// A static runtime has no file name to tell its version. But each has a function that the other
// lacks, whose name survives stripping.
std::optional<int> staticRuntimeIn(const fs::path& path) {
  const MappedFile file(path);
  const auto has = [&](std::string_view name) {
    const auto bytes = file.bytes();
    return !bytes.empty() &&
           memmem(bytes.data(), bytes.size(), name.data(), name.size()) != nullptr;
  };
  const bool is12 = has("cudaGetDeviceProperties_v2");
  const bool is13 = has("cudaMemGetDefaultMemPool");
  if (is12 == is13) return std::nullopt;
  return is12 ? 12 : 13;
}

// Finds the CUDA library that comes with one of the program's files: the file itself, a library
// that it loads, or a runtime that is linked into it.
std::optional<CudaVersion> versionOfFile(const fs::path& program, const fs::path& file) {
  std::vector<SharedLibrary> libraries = sharedLibrariesOf(file);
  libraries.push_back({file.filename(), file});
  for (const std::string_view prefix : kCudaLibraries) {
    const SharedLibrary* found = findLibrary(libraries, prefix);
    if (found == nullptr) continue;
    const auto major = static_cast<int>(std::strtol(&found->name[prefix.size()], nullptr, 10));
    if (found == &libraries.back())
      return CudaVersion{major, formatted("{} has {}", program.string(), file.string())};
    return CudaVersion{major, formatted("{} links {}{}", file.string(), prefix, major)};
  }
  const std::optional<int> major = staticRuntimeIn(file);
  if (!major) return std::nullopt;
  return CudaVersion{*major, formatted("{} holds a static CUDA {} runtime", file.string(), *major)};
}

bool isPython(const fs::path& program) {
  const std::string name = program.filename();
  return name.starts_with("python") &&
         name.find_first_not_of("0123456789.t", 6) == std::string::npos;
}

// The program if it is Python, or the Python that a script's "#!" line names. Empty for others.
fs::path pythonOf(const fs::path& program, std::string_view firstLine) {
  if (isPython(program)) return program;
  if (!firstLine.starts_with("#!")) return {};
  std::istringstream interpreter{std::string(firstLine.substr(2))};
  for (std::string word; interpreter >> word;) {
    if (fs::path python = programNamed(word); isPython(python)) return python;
  }
  return {};
}

// Those of kPythonCudaFiles that are on the interpreter's path.
std::vector<fs::path> cudaFilesOf(const fs::path& python) {
  const std::string searchPath =
      standardOutputOf({python, "-c", R"(import sys; print("\n".join(sys.path)))"});
  std::vector<fs::path> files;
  for (const char* name : kPythonCudaFiles) {
    std::istringstream folders(searchPath);
    for (std::string folder; std::getline(folders, folder);) {
      const fs::path file = fs::path(folder) / name;
      if (access(file.c_str(), R_OK) == 0) files.push_back(file);
    }
  }
  return files;
}

std::optional<CudaVersion> versionOfProgram(const fs::path& program) {
  std::array<char, 256> start{};
  std::ifstream(program).get(start.data(), start.size());
  const std::string_view firstLine = start.data();
  const fs::path python = pythonOf(program, firstLine);
  if (python.empty())
    return firstLine.starts_with("#!") ? std::nullopt : versionOfFile(program, program);
  for (const fs::path& file : cudaFilesOf(python)) {
    if (auto version = versionOfFile(python, file)) return version;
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
