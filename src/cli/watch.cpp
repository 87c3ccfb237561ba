#include "cli/watch.h"

#include <poll.h>
#include <unistd.h>

#include <filesystem>

#include "analysis/verdict.h"
#include "base/text/format.h"
#include "base/text/printable.h"
#include "cli/files/traces.h"
#include "cli/run/library.h"
#include "cli/run/summary.h"
#include "cli/watch/excerpt.h"
#include "cli/watch/keeper.h"
#include "trace/output/file_name.h"

namespace tracecup::cli {
namespace {

using watch::Request;

std::optional<std::filesystem::file_time_type> changeTimeOf(const std::string& path) {
  std::error_code isMissing;
  const auto time = std::filesystem::last_write_time(path, isMissing);
  return isMissing ? std::nullopt : std::optional(time);
}

std::string failureText(const Alarm::Cause& cause, const std::exception& error) {
  return formatted("tracecup: error: {}, but {}\n", cause.text, printable(error.what()));
}

// Writes the history whenever the keeper's alarm says so.
class HistoryWriter {
 public:
  // Throws unless a trace could be written now.
  HistoryWriter(const RunOptions& options, KeeperName keeper)
      : keeper_(std::move(keeper)),
        program_(std::filesystem::path(options.command[0]).filename()),
        folder_(trace::absolutePattern(".")) {
    if (!options.output.empty()) {
      path_ = trace::expandPattern(trace::RunSettings::begin(options.output).pattern).path;
      checkReplaceable(path_, options.overwrite);
      earlier_ = changeTimeOf(path_);
    }
    checkCanWriteIn(std::filesystem::path(nameFor(1)).parent_path());
  }

  void operator()(const Alarm::Cause& cause) const {
    // The terminal is the program's, and gets no progress bar.
    const int errors = dup(STDERR_FILENO);
    dup2(STDOUT_FILENO, STDERR_FILENO);
    dprintf(errors, "%s", write(cause).c_str());
  }

 private:
  // Returns what to tell the user.
  std::string write(const Alarm::Cause& cause) const try {
    const Answers own({keeper_}, {Request::kSnapshot});
    checkHasChunks(own);
    const std::vector<KeeperName> ranks =
        cause.concernsRanks ? otherRanksOf(keeper_) : std::vector<KeeperName>();
    const Answers others(ranks, {Request::kStatus});
    const Answers requests(ranks, {Request::kWrite});

    std::vector<std::string> traces = others.paths();
    std::string outcome;
    try {
      const std::string path =
          mayReplace() ? path_ : reserveName([&](int number) { return nameFor(number); });
      OutputFile file(path, true);
      writeExcerpt(own, Request::kSnapshot, file);
      traces.push_back(path);
      outcome = formatted("tracecup: {}\n{}", cause.text, whereItIs({path}));
    } catch (const std::runtime_error& error) {
      // The verdict is then all that is left of the history.
      traces.push_back(own.paths().at(0));
      outcome = failureText(cause, error);
    }
    analysis::LastStates states;
    readTraces(traces, [&](const auto& process, const auto& event) { states.add(process, event); });
    const auto verdict = cause.concernsRanks ? analysis::Verdict::of(states.list()) : std::nullopt;
    return formatted("\n{}{}", verdict ? verdict->text(true) : "", outcome);
  } catch (const std::exception& error) {
    return failureText(cause, error);
  }

  // --force replaces an earlier run's trace, and never one of this watch.
  bool mayReplace() const { return earlier_ && changeTimeOf(path_) == earlier_; }

  std::string nameFor(int number) const {
    if (!path_.empty()) return trace::alternativeName(path_, number);
    const std::string pattern =
        formatted("{}/{}.{}.pftrace", folder_, trace::asPattern(program_), number);
    return std::filesystem::path(trace::expandPattern(trace::patternForRun(pattern)).path)
        .lexically_normal();
  }

  KeeperName keeper_;
  std::string program_;
  std::string folder_;
  // Empty without -o.
  std::string path_;
  // Of the file that was there at the start.
  std::optional<std::filesystem::file_time_type> earlier_;
};

// Returns when the keeper has written what it is going to.
void reportEnd(const watch::Socket& keeper, bool hasFailed) {
  constexpr int kLongestWaitInMilliseconds = 120'000;
  keeper.send(std::string(1, hasFailed ? 1 : 0));
  for (std::string answer;
       keeper.await(POLLIN, kLongestWaitInMilliseconds) && keeper.receive(answer);) {
  }
}

}  // namespace

int watchProgram(const WatchOptions& options) {
  trace::RunSettings run = trace::RunSettings::begin(".");
  analysis::Diagnostics diagnostics;
  applyOptions(options.run, run, diagnostics);
  run.history = nanosecondsOf(options.history, "--history");
  run.hang = nanosecondsOf(options.hang, "--hang");
  if (run.hang < trace::kShortestStall)
    throw std::runtime_error("--hang takes at least 0.1 seconds");
  const KeeperName name = KeeperName::forNewWatch();
  run.keeper = name.socket;
  KeeperOptions keeper{name.socket, run.history, run.hang};
  if (run.history != 0) keeper.writeHistory = HistoryWriter(options.run, name);
  pointAtLibrary(options.run.command, run, diagnostics);
  for (const analysis::Diagnostic& diagnostic : diagnostics.list())
    std::fputs(formatted("tracecup: {}: {}\n", trace::wordFor(diagnostic.level), diagnostic.message)
                   .c_str(),
               stderr);

  // Connected first, so that the keeper learns of it if this process is killed at any time.
  watch::Socket listener = watch::Socket::listenAt(name.socket);
  const watch::Socket link = watch::Socket::connectTo(name.socket, {Request::kTool});
  startKeeper(std::move(listener), keeper);
  run.exportToEnvironment();
  const ChildResult child = runChild(options.run.command);
  reportEnd(link, child.status != 0);
  return child.status;
}

}  // namespace tracecup::cli
