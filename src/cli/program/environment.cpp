#include "cli/program/environment.h"

#include <cstdlib>
#include <filesystem>

#include "base/text/format.h"

namespace tracecup::cli {
namespace {

namespace fs = std::filesystem;

std::string valueOf(const char* variable) {
  const char* value = std::getenv(variable);  // NOLINT(concurrency-mt-unsafe): one thread.
  return value != nullptr ? value : "";
}

// NVTX reports to only one tool. If another has started us, such as nsys, it keeps NVTX.
bool anotherToolHasNvtx() {
  const std::string tool = fs::path(valueOf("NVTX_INJECTION64_PATH")).filename();
  return !tool.empty() && !tool.starts_with("libcupti");
}

}  // namespace

EnvironmentSetting withFirstEntry(const char* variable, const std::string& entry) {
  const std::string list = valueOf(variable);
  if (list.empty() || list == entry) return {variable, entry};
  return {variable, list.starts_with(entry + ":") ? list : entry + ":" + list};
}

// LD_PRELOAD splits at colons and spaces, LD_LIBRARY_PATH at colons and semicolons, and neither
// has an escape.
std::vector<EnvironmentSetting> preloadSettings(const fs::path& library) {
  const auto hasNone = [&](const char* separators) {
    return library.string().find_first_of(separators) == std::string::npos;
  };
  // A program built with AddressSanitizer would refuse to start behind another library.
  const EnvironmentSetting asan = withFirstEntry("ASAN_OPTIONS", "verify_asan_link_order=0");
  if (hasNone(": ")) return {withFirstEntry("LD_PRELOAD", library), asan};
  if (hasNone(":;")) {
    return {withFirstEntry("LD_PRELOAD", library.filename()),
            withFirstEntry("LD_LIBRARY_PATH", library.parent_path()), asan};
  }
  throw std::runtime_error(formatted(
      "cannot preload {}: the loader would split its path; move tracecup to a folder without a "
      "colon or semicolon",
      library.string()));
}

std::vector<EnvironmentSetting> allClientSettings(const fs::path& library) {
  std::vector<EnvironmentSetting> settings = preloadSettings(library);
  settings.push_back({"TRITON_CUPTI_LIB_PATH", library.parent_path()});
  if (!anotherToolHasNvtx()) settings.push_back({"NVTX_INJECTION64_PATH", library});
  settings.push_back({"NSYS_CUPTI_LIBRARY_PATH", library.parent_path()});
  return settings;
}

void applySettings(const std::vector<EnvironmentSetting>& settings) {
  for (const auto& [variable, value] : settings) {
    setenv(variable.c_str(), value.c_str(), 1);  // NOLINT(concurrency-mt-unsafe): one thread.
  }
}

}  // namespace tracecup::cli
