#include "trace/output/run_settings.h"

#include <cstdlib>

#include "trace/format.h"
#include "trace/output/file_name.h"
#include "trace/process.h"

namespace tracecup::trace {
namespace {

constexpr const char* kStartedVariable = "TRACECUP_OUTPUT_STARTED";
constexpr const char* kNumbersVariable = "TRACECUP_RUN";
constexpr const char* kStatusFileVariable = "TRACECUP_RUN_NEWS";
constexpr const char* kTriggerVariable = "TRACECUP_RUN_NVTX";
constexpr const char* kDomainsVariable = "TRACECUP_RUN_DOMAINS";
constexpr const char* kKeeperVariable = "TRACECUP_RUN_KEEPER";

std::string textInVariable(const char* name) {
  const char* value = secure_getenv(name);
  return value != nullptr ? value : "";
}

// The numbers in TRACECUP_RUN, in their order. Writing and reading share this list.
template <typename Settings, typename Visit>
void forEachNumber(Settings& run, Visit visit) {
  [&](auto&... each) { (visit(each), ...); }(
      run.id, run.began, run.rank, run.replacesFiles, run.tracesCuda, run.tracesNvtx, run.from,
      run.until, run.trigger, run.ranges, run.listsAllCalls, run.history, run.hang,
      run.includesDomains, run.tracesMemory, run.osCallThreshold, run.readsStacks,
      run.readsNativeStacks, run.samplePeriod);
}

int64_t rankIndex() {
  const std::optional<Rank> rank = rankInEnvironment();
  return rank ? int64_t{rank->index} : -1;
}

}  // namespace

RunSettings RunSettings::begin(const std::string& pattern) {
  const Process self = thisProcess();
  return {.pattern = withFreeNumber(absolutePattern(patternForRun(pattern))),
          .id = (TextHash()(self.host + std::to_string(self.pid)) + self.began) | 1U,
          .began = self.began,
          .rank = rankIndex(),
          .listsAllCalls = textInVariable("TRACECUP_ALL_APIS") == "1"};
}

std::optional<RunSettings> RunSettings::inherited(std::string_view output) {
  const std::string started = textInVariable(kStartedVariable);
  // TRACECUP_OUTPUT may still be the relative name that the user gave: a shell passes on its own
  // copy of the environment, which setenv does not change.
  const auto names = [&](const std::string& given) {
    return started == given || started.ends_with("/" + given);
  };
  if (!names(std::string(output)) && !names(patternForRanks(std::string(output))))
    return std::nullopt;
  RunSettings run{
      .pattern = started, .began = now(), .statusFile = textInVariable(kStatusFileVariable)};
  run.nvtxTrigger = textInVariable(kTriggerVariable);
  run.nvtxDomains = textInVariable(kDomainsVariable);
  run.keeper = textInVariable(kKeeperVariable);
  std::string numbers = textInVariable(kNumbersVariable);
  char* rest = numbers.data();
  forEachNumber(run, [&]<typename T>(T& number) {
    if (*rest != '\0') number = static_cast<T>(std::strtoull(rest + 1, &rest, 10));
  });
  return run;
}

void RunSettings::exportToEnvironment() const {
  std::string numbers;
  forEachNumber(
      *this, [&](auto number) { numbers += ":" + std::to_string(static_cast<uint64_t>(number)); });
  // NOLINTBEGIN(concurrency-mt-unsafe): no thread has started.
  setenv("TRACECUP_OUTPUT", pattern.c_str(), 1);
  setenv(kStartedVariable, pattern.c_str(), 1);
  setenv(kNumbersVariable, numbers.c_str(), 1);
  setenv(kStatusFileVariable, statusFile.c_str(), 1);
  setenv(kTriggerVariable, nvtxTrigger.c_str(), 1);
  setenv(kDomainsVariable, nvtxDomains.c_str(), 1);
  setenv(kKeeperVariable, keeper.c_str(), 1);
  // NOLINTEND(concurrency-mt-unsafe)
}

std::string RunSettings::patternOfThisProcess() const {
  const int64_t own = rankIndex();
  return own == -1 || own == rank ? pattern : patternForRanks(pattern);
}

}  // namespace tracecup::trace
