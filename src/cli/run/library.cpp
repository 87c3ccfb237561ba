#include "cli/run/library.h"

#include <algorithm>
#include <cstdlib>

#include "cli/program/environment.h"
#include "cli/program/library.h"
#include "cli/run/sources.h"
#include "trace/diagnostics.h"

namespace tracecup::cli {

void pointAtLibrary(const std::vector<std::string>& command, const trace::RunSettings& run,
                    analysis::Diagnostics& diagnostics) {
  const std::filesystem::path library = chooseLibrary(command).path;
  std::vector<EnvironmentSetting> settings = allClientSettings(library);
  const auto isForNvtx = [](const EnvironmentSetting& each) {
    return each.variable.starts_with("NVTX_");
  };
  if (!run.tracesNvtx && run.trigger != trace::Trigger::kNvtx) {
    std::erase_if(settings, isForNvtx);
  } else if (std::none_of(settings.begin(), settings.end(), isForNvtx)) {
    diagnostics.diagnose(trace::DiagnosticLevel::kWarning, trace::diagnostic_id::kSourceNotTraced,
                         "NVTX is not traced, because NVTX_INJECTION64_PATH names another tool");
  }
  std::erase_if(settings,
                [](const EnvironmentSetting& each) { return each.variable.starts_with("NSYS_"); });
  applySettings(settings);
  const std::filesystem::path folder = library.parent_path();
  if (run.osCallThreshold != 0) applySettings(preloadSettings(folder / "libtracecup_osrt.so"));
  if (secure_getenv(kPytorchVariable) != nullptr)
    applySettings({withFirstEntry("PYTHONPATH", folder / "pytorch")});
  // Warnings come with the summary, not mixed into the program's output.
  setenv("TRACECUP_LOG", "error", 0);  // NOLINT(concurrency-mt-unsafe): one thread.
}

}  // namespace tracecup::cli
