#include "cli/program/shared_libraries.h"

#include <algorithm>
#include <sstream>

#include "cli/program/command.h"

namespace tracecup::cli {

std::vector<SharedLibrary> sharedLibrariesOf(const std::filesystem::path& file) {
  constexpr std::string_view kArrow = " => ";
  std::vector<SharedLibrary> libraries;
  std::istringstream lines(standardOutputOf({"ldd", absolute(file)}));
  for (std::string line; std::getline(lines >> std::ws, line);) {
    line = line.substr(0, line.rfind(" (0x"));
    const size_t arrow = line.find(kArrow);
    // A library that is named by its path, or is in the current folder, has no arrow.
    const std::string path = arrow != line.npos ? line.substr(arrow + kArrow.size()) : line;
    libraries.push_back(
        {line.substr(0, arrow), path != "not found" ? std::optional(path) : std::nullopt});
  }
  return libraries;
}

const SharedLibrary* findLibrary(const std::vector<SharedLibrary>& libraries,
                                 std::string_view prefix) {
  const auto found =
      std::find_if(libraries.begin(), libraries.end(),
                   [&](const SharedLibrary& each) { return each.name.starts_with(prefix); });
  return found != libraries.end() ? &*found : nullptr;
}

}  // namespace tracecup::cli
