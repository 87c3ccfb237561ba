// Which of the installed libraries a command gets.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

namespace tracecup::cli {

struct LibraryChoice {
  int major;
  std::filesystem::path path;
  // Such as "./app links libcudart.so.12".
  std::string reason;
};

// By TRACECUP_CUDA, else by the command, which may be empty, else by the driver. Throws if no
// library is installed, or not the one that the variable asks for.
LibraryChoice chooseLibrary(const std::vector<std::string>& command);

}  // namespace tracecup::cli
