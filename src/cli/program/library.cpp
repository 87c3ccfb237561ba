#include "cli/program/library.h"

#include <cstdlib>
#include <map>

#include "base/text/format.h"
#include "cli/program/cuda_version.h"

namespace tracecup::cli {
namespace {

namespace fs = std::filesystem;

// An installation has a folder for each major version, and a build has its one library in lib/. The
// recorder's presence tells them apart, because an installation's lib/ may hold NVIDIA's libcupti.
std::map<int, fs::path> installedLibraries() {
  const fs::path lib = fs::read_symlink("/proc/self/exe").parent_path().parent_path() / "lib";
  const bool isBuild = fs::exists(lib / "libtracecup_recorder.so");
  std::map<int, fs::path> libraries;
  for (const int major : {12, 13}) {
    const fs::path folder = isBuild ? lib : lib / formatted("tracecup/cuda{}", major);
    const fs::path library = folder / formatted("libcupti.so.{}", major);
    if (fs::exists(library)) libraries[major] = library;
  }
  if (libraries.empty()) {
    const fs::path folder = isBuild ? lib : lib / "tracecup";
    throw std::runtime_error(formatted("libcupti is missing from {}", folder.string()));
  }
  return libraries;
}

}  // namespace

LibraryChoice chooseLibrary(const std::vector<std::string>& command) {
  const std::map<int, fs::path> libraries = installedLibraries();
  const char* asked = std::getenv("TRACECUP_CUDA");  // NOLINT(concurrency-mt-unsafe): one thread.
  if (asked != nullptr && *asked != '\0') {
    std::string installed;
    for (const auto& [major, path] : libraries) {
      if (std::to_string(major) == asked) return {major, path, "TRACECUP_CUDA asks for it"};
      installed += formatted("{}{}", installed.empty() ? "" : " and ", major);
    }
    throw std::runtime_error(
        formatted("TRACECUP_CUDA is {}, but tracecup is installed for {}", asked, installed));
  }

  const auto& [newest, newestPath] = *libraries.rbegin();
  if (libraries.size() == 1) return {newest, newestPath, "no other is installed"};
  std::optional<CudaVersion> version = cudaVersionOf(command);
  if (!version) version = cudaVersionOfDriver();
  if (!version) return {newest, newestPath, "it is the newest"};
  // A library traces the runtimes of earlier versions too.
  const auto fitting = libraries.lower_bound(std::min(version->major, newest));
  return {fitting->first, fitting->second, version->evidence};
}

}  // namespace tracecup::cli
