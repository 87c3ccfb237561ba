#pragma once

#include <CLI/CLI.hpp>
#include <string>
#include <vector>

namespace tracecup::cli {

using Words = std::vector<std::string>;

inline void addForce(CLI::App& command, bool& overwrite) {
  command.add_flag("-f,--force,--force-overwrite", overwrite, "Replace the file if it exists");
}

}  // namespace tracecup::cli
