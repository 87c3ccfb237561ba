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

namespace tracecup::cli {
namespace {

namespace fs = std::filesystem;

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
  const MappedFile file(program);
  const auto has = [&](std::string_view name) {
    const auto bytes = file.bytes();
    return !bytes.empty() &&
           memmem(bytes.data(), bytes.size(), name.data(), name.size()) != nullptr;
  };
  const bool is12 = has("cudaGetDeviceProperties_v2");
  const bool is13 = has("cudaMemGetDefaultMemPool");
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
