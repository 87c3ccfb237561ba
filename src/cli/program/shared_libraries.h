#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

namespace tracecup::cli {

struct SharedLibrary {
  // As ldd prints it: "libcudart.so.13 => /usr/lib/libcudart.so.13".
  std::string text() const { return name + " => " + path.value_or("not found"); }

  std::string name;
  // Nothing if the loader cannot find it.
  std::optional<std::string> path;
};

// The libraries that the loader would load with a program or library, directly or not. Empty for a
// file that is not dynamically linked.
std::vector<SharedLibrary> sharedLibrariesOf(const std::filesystem::path& file);

// The first whose name starts with the prefix, or null.
const SharedLibrary* findLibrary(const std::vector<SharedLibrary>& libraries,
                                 std::string_view prefix);

}  // namespace tracecup::cli
