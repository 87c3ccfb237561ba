#include "cli/env.h"

#include <cstdio>

#include "cli/program/environment.h"
#include "cli/program/library.h"

namespace tracecup::cli {
namespace {

std::string shellQuoted(const std::string& text) {
  std::string quoted = "'";
  for (const char each : text) quoted += each == '\'' ? R"('\'')" : std::string(1, each);
  return quoted + "'";
}

}  // namespace

void printEnv() {
  for (const auto& [variable, value] : allClientSettings(chooseLibrary({}).path)) {
    std::printf("export %s=%s\n", variable.c_str(), shellQuoted(value).c_str());
  }
}

}  // namespace tracecup::cli
