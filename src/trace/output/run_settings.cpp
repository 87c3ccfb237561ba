#include "trace/output/run_settings.h"

#include <cstdlib>
#include <fstream>
#include <set>
#include <system_error>

#include "trace/format.h"
#include "trace/output/file.h"
#include "trace/output/file_name.h"
#include "trace/writer.h"

namespace tracecup::trace {
namespace {

constexpr const char* kStartedVariable = "TRACECUP_OUTPUT_STARTED";
constexpr const char* kNumbersVariable = "TRACECUP_RUN";
constexpr const char* kNewsVariable = "TRACECUP_RUN_NEWS";
constexpr const char* kTriggerVariable = "TRACECUP_RUN_NVTX";

std::string textInVariable(const char* name) {
  const char* value = secure_getenv(name);
  return value != nullptr ? value : "";
}

// The one list of the numbers, for both directions.
template <typename Settings, typename Visit>
void forEachNumber(Settings& run, Visit visit) {
  [&](auto&... each) { (visit(each), ...); }(run.id, run.began, run.rank, run.replacesFiles,
                                             run.tracesCuda, run.tracesNvtx, run.from, run.until,
                                             run.trigger, run.ranges);
}

int64_t rankIndex() {
  const std::optional<Rank> rank = rankInEnvironment();
  return rank ? int64_t{rank->index} : -1;
}

}  // namespace

RunSettings RunSettings::begin(const std::string& pattern) {
  const Process self = thisProcess();
  return {.pattern = absolutePattern(patternForRun(pattern)),
          .id = (TextHash()(self.host + std::to_string(self.pid)) + self.began) | 1U,
          .began = self.began,
          .rank = rankIndex()};
}

std::optional<RunSettings> RunSettings::inherited(std::string_view output) {
  const std::string started = textInVariable(kStartedVariable);
  // A shell may pass on the name that it was given, whatever setenv has done since.
  const auto names = [&](const std::string& given) {
    return started == given || started.ends_with("/" + given);
  };
  if (!names(std::string(output)) && !names(patternForRanks(std::string(output))))
    return std::nullopt;
  RunSettings run{.pattern = started, .began = now(), .newsFile = textInVariable(kNewsVariable)};
  run.nvtxTrigger = textInVariable(kTriggerVariable);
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
  setenv(kNewsVariable, newsFile.c_str(), 1);
  setenv(kTriggerVariable, nvtxTrigger.c_str(), 1);
  // NOLINTEND(concurrency-mt-unsafe)
}

std::string RunSettings::patternOfThisProcess() const {
  const int64_t own = rankIndex();
  return own == -1 || own == rank ? pattern : patternForRanks(pattern);
}

void RunSettings::report(News kind, std::string_view text) const try {
  if (!newsFile.empty()) appendToFile(newsFile, static_cast<char>(kind) + std::string(text) + '\0');
} catch (const std::system_error&) {
  // The tool has ended, or is on another host.
}

std::vector<std::string> RunSettings::reported(News kind) const {
  std::vector<std::string> texts;
  std::set<std::string> seen;
  std::ifstream file(newsFile);
  for (std::string item; std::getline(file, item, '\0');) {
    if (item.starts_with(static_cast<char>(kind)) && seen.insert(item).second)
      texts.push_back(item.substr(1));
  }
  return texts;
}

}  // namespace tracecup::trace
