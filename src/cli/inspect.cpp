#include "cli/inspect.h"

#include <filesystem>

#include "analysis/last_state.h"
#include "analysis/text.h"
#include "base/text/format.h"
#include "cli/files/traces.h"
#include "cli/run/options.h"
#include "cli/run/summary.h"
#include "cli/watch/excerpt.h"
#include "trace/output/file_name.h"

namespace tracecup::cli {
namespace {

using trace::Number;
using watch::Request;

constexpr size_t kLongestListedName = 70;

std::string listLine(std::string_view process, std::string_view stream, std::string_view rest) {
  return formatted("{} {:<11} {}\n", process, stream, rest);
}

std::string processCells(std::string_view pid, std::string_view rank, std::string_view program) {
  return formatted("{:>7} {:>4}  {:<16}", pid, rank, printable(program));
}

std::string workCells(const analysis::UnfinishedWork& work) {
  const trace::Numbers& numbers = work.numbers;
  std::string name = analysis::shortened(printable(work.name), kLongestListedName);
  if (work.isNode()) name += formatted(", in graph {}", numbers[Number::kGraph]);
  if (!work.ranges.empty())
    name +=
        formatted(" [{}]", analysis::shortened(printable(work.ranges.back()), kLongestListedName));
  return formatted("{:<8} {:>10} {:>7}  {}", trace::wordFor(work.state),
                   analysis::durationText(work.elapsed()), numbers[Number::kBehind], name);
}

std::string linesOf(const analysis::LastState& state) {
  const trace::Process& process = state.process;
  const std::string cells =
      processCells(std::to_string(process.pid),
                   process.rank ? std::to_string(process.rank->index) : "-", process.name);
  if (state.work.empty())
    return listLine(cells, "-", state.isGpuTraced ? "idle" : "not traced until it is asked");
  std::string lines;
  for (const analysis::UnfinishedWork& work : state.work) {
    lines += listLine(
        cells, formatted("{}/{}", work.numbers[Number::kDevice], work.numbers[Number::kStream]),
        workCells(work));
  }
  return lines;
}

int takeTrace(const InspectOptions& options, Request request, std::string_view word) {
  if (options.output == "-") throw std::runtime_error("-o takes the name of a file");
  const std::vector<KeeperName> keepers = keepersOf(options.pid);
  const auto nameFor = [&](int number) {
    if (options.output.empty()) return formatted("{}.{}.{}.pftrace", word, options.pid, number);
    return trace::alternativeName(options.output, number);
  };
  {
    // So that a file which cannot be written costs no wait.
    const OutputFile trial(nameFor(1), options.overwrite || options.output.empty());
  }
  const bool replaces =
      std::filesystem::exists(options.output) || (options.overwrite && !options.output.empty());
  const Answers answers(keepers, request);
  checkHasChunks(answers);
  // The name may have been taken meanwhile.
  const std::string path = replaces ? options.output : reserveName(nameFor);
  OutputFile file(path, true);
  writeExcerpt(answers, request.kind, file);
  analysis::Diagnostics diagnostics;
  const std::string report = reportOn({path}, request.kind == Request::kCapture, diagnostics);
  std::fputs((report + diagnostics.text() + "\n" + whereItIs({path})).c_str(), stderr);
  return diagnostics.hasError() ? 1 : 0;
}

}  // namespace

int listWatched() {
  const Answers answers(KeeperName::all(), {Request::kStatus});
  std::string lines;
  std::string warnings;
  for (const Answers::Answer& answer : answers.all()) {
    if (answer.path.empty()) {
      lines +=
          listLine(processCells(std::to_string(answer.keeper.tool), "-", "tracecup watch"), "-",
                   answer.failure.empty() ? "no process uses CUDA" : printable(answer.failure));
      continue;
    }
    analysis::LastStates states;
    readTraces({answer.path}, [&](const trace::Process& process, const trace::Event& event) {
      states.add(process, event);
      if (event.level) warnings += formatted("tracecup: warning: {}\n", printable(event.name));
    });
    for (const analysis::LastState& state : states.list()) lines += linesOf(state);
  }
  if (lines.empty()) {
    std::fputs("No program is being watched. Start one with: tracecup watch -- PROGRAM\n", stderr);
    return 0;
  }
  const std::string head = listLine(
      processCells("PID", "RANK", "PROGRAM"), "GPU/STREAM",
      formatted("{:<8} {:>10} {:>7}  {}", "STATE", "FOR", "QUEUED", "OPERATION [NVTX RANGE]"));
  std::fputs((head + lines).c_str(), stdout);
  std::fputs(warnings.c_str(), stderr);
  return 0;
}

int takeSnapshot(const InspectOptions& options) {
  return takeTrace(options, {Request::kSnapshot}, "snapshot");
}

int takeCapture(const InspectOptions& options) {
  const uint64_t duration = nanosecondsOf(options.duration, "--duration");
  if (duration == 0) throw std::runtime_error("--duration takes a number of seconds above 0");
  return takeTrace(options, {Request::kCapture, duration}, "capture");
}

}  // namespace tracecup::cli
