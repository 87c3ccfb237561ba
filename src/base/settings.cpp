#include "base/settings.h"

#include <algorithm>
#include <cstdlib>

#include "base/diagnostics.h"
#include "base/per_process.h"
#include "base/text/format.h"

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

// The position of a variable's value among the allowed ones. The first is the default.
size_t choice(const char* name, std::initializer_list<std::string_view> allowed) {
  const std::string value = variable(name);
  const auto* found = std::find(allowed.begin(), allowed.end(), value);
  if (found != allowed.end()) return found - allowed.begin();
  if (!value.empty()) {
    std::string list;
    for (const std::string_view each : allowed) list.append(list.empty() ? "" : ", ").append(each);
    warn(diagnostic::kBadSetting,
         formatted("{}={} is not one of {}; using {}", name, value, list, *allowed.begin()));
  }
  return 0;
}

struct Choices {
  bool clonesGraphs = choice("TRACECUP_CLONE_GRAPHS", {"1", "0"}) == 0;
};

}  // namespace

std::string outputPattern() { return variable("TRACECUP_OUTPUT"); }

bool clonesGraphs() { return perProcess<Choices>().clonesGraphs; }

bool launchesBlock() { return perProcess<LaunchBlocking>().on; }

}  // namespace tracecup
