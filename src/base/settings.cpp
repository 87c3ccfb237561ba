#include "base/settings.h"

#include <cstdlib>

#include "base/per_process.h"

namespace tracecup {
namespace {

// A set-user-id program must not let its caller choose a file to write.
std::string variable(const char* name) {
  const char* value = secure_getenv(name);
  return value != nullptr ? value : "";
}

struct LaunchBlocking {
  bool on = variable("CUDA_LAUNCH_BLOCKING") == "1";
};

}  // namespace

Settings::Settings() : output(variable("TRACECUP_OUTPUT")), logLevel(variable("TRACECUP_LOG")) {}

const Settings& settings() { return perProcess<Settings>(); }

bool launchesBlock() { return perProcess<LaunchBlocking>().on; }

std::string temporaryFolder() {
  const std::string chosen = variable("TMPDIR");
  return chosen.empty() ? "/tmp" : chosen;
}

}  // namespace tracecup
