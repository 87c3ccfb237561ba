// Reads a command line as `nsys profile` does: a long option may be shortened, and a value may be
// the next word.
#pragma once

#include <span>
#include <string>
#include <vector>

namespace tracecup::cli {

struct NsysCommandLine {
  // Throws std::runtime_error, which names every unknown option.
  static NsysCommandLine of(std::span<char* const> words);

  // Those that tracecup acts on, each as "--name=value". A later one has replaced an earlier.
  std::vector<std::string> options;
  // Those that ask for something which tracecup lacks, in the same form.
  std::vector<std::string> ignored;
  std::vector<std::string> command;
};

}  // namespace tracecup::cli
