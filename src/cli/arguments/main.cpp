#include <cstdio>
#include <set>
#include <span>

#include "base/text/printable.h"
#include "cli/arguments/recording_commands.h"
#include "cli/arguments/trace_commands.h"
#include "cli/doctor.h"
#include "cli/env.h"
#include "cli/exec.h"
#include "cli/export.h"
#include "cli/files/traces.h"
#include "cli/merge.h"
#include "cli/probe.h"
#include "cli/run/nsys_options.h"
#include "cli/support.h"

namespace tracecup::cli {
namespace {

// The words after `--`, which must be all that the subcommand has left unparsed.
Words commandOf(const CLI::App& subcommand, std::span<char*> rest, const std::string& usage) {
  const auto extras = subcommand.remaining();
  if (rest.size() >= 2 && extras.empty()) return {rest.begin() + 1, rest.end()};
  throw std::runtime_error((extras.empty() ? "no program was given" : "unexpected " + extras[0]) +
                           "; use: " + usage + " -- PROGRAM [ARGUMENT...]");
}

// As with nsys, the program may follow the options directly.
Words trailingCommand(const CLI::App& subcommand, std::span<char*> rest, const std::string& usage) {
  const Words extras = subcommand.remaining();
  if (extras.empty() || extras[0].starts_with('-')) return commandOf(subcommand, rest, usage);
  return {rest.data() - extras.size(), rest.data() + rest.size()};
}

// Returns the words in reverse, as CLI11 wants them. nsys takes `-f true`, which for CLI11 must be
// `--force=true`. That is given twice, so that the number of words stays the same: trailingCommand
// finds the program's own words by counting.
Words wordsToParse(std::span<char*> given) {
  Words words;
  for (const std::string word : given) {
    const bool followsFlag =
        !words.empty() && (words.back() == "-f" || words.back() == "--force-overwrite");
    if (followsFlag && (word == "true" || word == "false")) {
      words.back() = "--force=" + word;
      words.push_back(words.back());
    } else {
      words.push_back(word);
    }
  }
  return {words.rbegin(), words.rend()};
}

// Returns the words for the parser, in reverse.
Words takeNsysCommandLine(std::span<char*> given, RunOptions& options) {
  NsysCommandLine line = NsysCommandLine::of(given.subspan(1));
  options.ignored = std::move(line.ignored);
  options.command = std::move(line.command);
  const auto isHelp = [](const std::string& word) { return word.starts_with("--help"); };
  if (std::ranges::any_of(line.options, isHelp)) return {"--help", given[0]};
  if (options.command.empty())
    throw std::runtime_error(std::string("no program was given; use: tracecup ") + given[0] +
                             " [OPTIONS] -- PROGRAM [ARGUMENT...]");
  line.options.insert(line.options.begin(), given[0]);
  return {line.options.rbegin(), line.options.rend()};
}

// Returns the exit status if that was all, as for --help.
std::optional<int> parse(CLI::App& app, Words words) try {
  app.parse(words);
  return std::nullopt;
} catch (const CLI::Success& request) {
  return app.exit(request);
} catch (const CLI::ParseError& error) {
  throw std::runtime_error(error.what() + std::string("; see --help"));
}

int runCommandLine(int argc, char** argv) {
  CLI::App app("Traces CUDA programs with an open implementation of CUPTI.", "tracecup");
  app.set_version_flag("--version", "tracecup " TRACECUP_VERSION);
  app.require_subcommand(1);

  RunOptions runOptions;
  ConvertOptions convert;
  RunOptions profileOptions = RunOptions::forProfile();
  addRun(app, runOptions);
  addRun(app, profileOptions);
  WatchOptions watchOptions;
  InspectOptions inspect;
  const CLI::App* watchCommand = addWatch(app, watchOptions);
  const CLI::App* psCommand =
      app.add_subcommand("ps", "List the watched processes, and what their GPU streams are doing");
  const CLI::App* snapshotCommand =
      addInspector(app, "snapshot", "Write the history of a watched program", inspect);
  CLI::App* captureCommand =
      addInspector(app, "capture", "Take an exact trace of a watched program", inspect);
  captureCommand->add_option("-d,--duration", inspect.duration, "For how long")
      ->type_name("SECONDS")
      ->required();
  ExplainOptions explainOptions;
  std::optional<int> status;
  addExplainers(app, convert, explainOptions, status);
  StatsOptions statsOptions;
  const CLI::App* statsCommand = addStats(app, convert, statsOptions);
  const CLI::App* exportCommand = addExport(app, convert);
  const CLI::App* mergeCommand = addMerge(app, convert);

  CLI::App* doctorCommand =
      app.add_subcommand("doctor", "Check that tracing works here, and for a program");
  const CLI::Option* isProbe = doctorCommand->add_flag("--probe")->group("");
  doctorCommand->footer("To check a program too, without running it: tracecup doctor PROGRAM");
  doctorCommand->prefix_command();

  CLI::App* execCommand = app.add_subcommand(
      "exec", "Run a program so that PyTorch, JAX, Proton, NVTX and nsys use tracecup");
  execCommand->footer("Put the program and its arguments last: tracecup exec -- PROGRAM...");
  execCommand->allow_extras();

  CLI::App* envCommand = app.add_subcommand("env", "Print what exec sets, as shell commands");
  envCommand->footer(R"sh(To apply them to this shell: eval "$(tracecup env)")sh");

  std::string name;
  CLI::App* supportCommand =
      app.add_subcommand("support", "Print which parts of CUPTI are supported");
  supportCommand->add_option("NAME", name, "A name, or a part of one (default: every row)");

  // The program's own arguments are split off here, so that the parser cannot reinterpret them.
  char** const end = argv + argc;
  const std::string first = argc > 1 ? argv[1] : "";
  RunOptions* const asNsys = first == "run"       ? &runOptions
                             : first == "profile" ? &profileOptions
                                                  : nullptr;
  const bool runsProgram = std::set<std::string>{"watch", "doctor", "exec", "env"}.contains(first);
  char** const separator = runsProgram ? std::find(argv, end, std::string("--")) : end;
  if (const std::optional<int> ended =
          parse(app, asNsys != nullptr ? takeNsysCommandLine({argv + 1, end}, *asNsys)
                                       : wordsToParse({argv + 1, separator})))
    return *ended;
  const std::span rest(separator, end);

  if (status) return *status;
  if (asNsys != nullptr) return run(*asNsys);
  if (watchCommand->parsed()) {
    watchOptions.run.command = trailingCommand(*watchCommand, rest, "tracecup watch [OPTIONS]");
    return watchProgram(watchOptions);
  }
  if (psCommand->parsed()) return listWatched();
  if (snapshotCommand->parsed()) return takeSnapshot(inspect);
  if (captureCommand->parsed()) return takeCapture(inspect);
  if (doctorCommand->parsed()) {
    if (*isProbe) return probe();
    const bool hasProgram = rest.size() + doctorCommand->remaining_size() != 0;
    return doctor(hasProgram ? trailingCommand(*doctorCommand, rest, "tracecup doctor") : Words());
  }
  convert.traces = tracesIn(convert.traces);
  if (statsCommand->parsed()) return printStats(convert, statsOptions);
  if (exportCommand->parsed()) return exportTraces(convert);
  if (mergeCommand->parsed()) return mergeTraces(convert);
  if (supportCommand->parsed()) return printSupport(name);
  if (execCommand->parsed()) return exec(commandOf(*execCommand, rest, "tracecup exec"));
  if (!rest.empty()) throw std::runtime_error("env runs no program; use tracecup exec");
  printEnv();
  return 0;
}

}  // namespace
}  // namespace tracecup::cli

int main(int argc, char** argv) try {
  return tracecup::cli::runCommandLine(argc, argv);
} catch (const std::exception& error) {
  std::fprintf(stderr, "tracecup: error: %s\n", tracecup::printable(error.what()).c_str());
  return tracecup::cli::kOwnFailure;
}
