#include <CLI/CLI.hpp>
#include <cstdio>
#include <span>

#include "analysis/statistics.h"
#include "base/text/printable.h"
#include "cli/doctor.h"
#include "cli/env.h"
#include "cli/exec.h"
#include "cli/explain.h"
#include "cli/export.h"
#include "cli/files/traces.h"
#include "cli/inspect.h"
#include "cli/merge.h"
#include "cli/probe.h"
#include "cli/run.h"
#include "cli/run/nsys_options.h"
#include "cli/stats.h"
#include "cli/support.h"
#include "cli/watch.h"

namespace {

using namespace tracecup::cli;
using Words = std::vector<std::string>;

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

void addForce(CLI::App& command, bool& overwrite) {
  command.add_flag("-f,--force,--force-overwrite", overwrite, "Replace the file if it exists");
}

void addSources(CLI::App& command, RunOptions& options) {
  command
      .add_option("-t,--trace", options.sources,
                  "Any of cuda, nvtx, osrt, cudnn, cublas, cusparse, cusolver and nccl")
      ->type_name("LIST");
  command
      .add_option("--cuda-trace-all-apis", options.listsAllCalls,
                  "List calls that only query state, which are otherwise counted")
      ->type_name("true|false");
}

void addDetails(CLI::App& run, DetailOptions& options) {
  const auto add = [&](const char* names, auto& value, const char* type, const char* help) {
    return run.add_option(names, value, help)->type_name(type);
  };
  add("--python-backtrace", options.pythonBacktrace, "cuda|none",
      "Read call stacks (default: cuda)")
      ->transform(CLI::IsMember({"cuda", "none"}, CLI::ignore_case).description(""));
  add("--cudabacktrace", options.nativeBacktrace, "all|none",
      "Read native stacks under Python's too");
  add("-s,--sample", options.sample, "none", "Take no samples of Python stacks");
  run.add_option_function<bool>(
         "--python-sampling", [&options](bool on) { options.samplesPython = on; },
         "Sample them 1,000 times a second, or never (default: 200)")
      ->type_name("true|false");
  add("--python-sampling-frequency", options.sampleRate, "HZ", "Sample them this often")
      ->check(CLI::Range(1, 2000).description(""));
  add("--osrt-threshold", options.osCallThreshold, "NANOSECONDS",
      "The shortest osrt call to keep (default: 1000)")
      ->check(CLI::Range(int64_t{0}, INT64_MAX).description(""));
  add("--cuda-memory-usage", options.tracesMemory, "true|false",
      "Record allocations (default: true)");
  add("--pytorch", options.pytorch, "LIST", "NVTX ranges for operators or modules")
      ->allow_extra_args(false)
      ->delimiter(',')
      ->check(CLI::IsMember({"autograd-nvtx", "autograd-shapes-nvtx", "functions-trace", "none"}));
}

// NsysCommandLine has already taken the program, and the options that have no effect.
CLI::App* addRun(CLI::App& app, RunOptions& options) {
  const bool isProfile = options.isProfile;
  CLI::App& run =
      isProfile
          ? *app.add_subcommand("profile",
                                "The same as run, with the defaults and file names of nsys profile")
          : *app.add_subcommand(
                "run",
                "Run a program, write a trace for Perfetto and print a summary to standard error");
  const auto add = [&](const char* names, auto& value, const char* type, const char* help) {
    return run.add_option(names, value, help)->type_name(type);
  };
  add("-o,--output", options.output, "FILE",
      isProfile
          ? "The trace, without .pftrace (default: report%n), with %n, %p, %h, %r and %q{VARIABLE}"
          : "The trace (default: PROGRAM.%n.pftrace), with %n, %p, %h, %r and %q{VARIABLE}");
  addForce(run, options.overwrite);
  addSources(run, options);
  addDetails(run, options.details);
  add("-y,--delay", options.delay, "SECONDS", "Begin to record this long after the start");
  add("-d,--duration", options.duration, "SECONDS", "Record for this long");
  add("--kill", options.kill, "SIGNAL",
      "After --duration or a shutdown, send none, sigterm, sigkill or a number");
  add("-c,--capture-range", options.captureRange, "WHAT", "What begins and ends recording")
      ->transform(CLI::IsMember({"none", "cudaProfilerApi", "nvtx", "hotkey"}, CLI::ignore_case));
  add("-p,--nvtx-capture", options.nvtxCapture, "NAME[@DOMAIN]", "The NVTX range to capture");
  add("--capture-range-end", options.captureRangeEnd, "WHAT",
      "stop, stop-shutdown, repeat, repeat:N, repeat-shutdown:N or none");
  run.add_option_function<bool>("--stop-on-range-end",
                                [&options](bool on) { options.captureRangeEnd = on ? "" : "none"; })
      ->group("");
  add("--nvtx-domain-include", options.includedDomains, "LIST", "Record only these NVTX domains");
  add("--nvtx-domain-exclude", options.excludedDomains, "LIST",
      "Record all NVTX domains but these");
  add("-e,--env-var", options.variables, "A=B,C=D", "Set variables for the program")
      ->allow_extra_args(false);
  add("--export", options.exports, "sqlite", "Also write that beside the trace")
      ->allow_extra_args(false)
      ->delimiter(',');
  add("--wait", options.wait, "WHICH", "With all, also wait for processes that it leaves behind")
      ->check(CLI::IsMember({"primary", "all"}));
  run.add_option_function<bool>(
         "--stats", [&options](bool on) { options.printsTables = on; },
         "Print tables before the diagnostics (default: true, but for ranks after the first)")
      ->type_name("true|false");
  run.footer(
      "--command-file FILE reads more options. Any other option of nsys profile gets a note.\n"
      "Put the program and its arguments last: tracecup " +
      run.get_name() + " [OPTIONS] [--] PROGRAM...");
  return &run;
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

CLI::App* addWatch(CLI::App& app, WatchOptions& options) {
  CLI::App& watch = *app.add_subcommand(
      "watch", "Run a program, and write its last seconds if it hangs, faults or is killed");
  watch
      .add_option("--history", options.history,
                  "How much to keep (default: 10); 0 only waits to be asked")
      ->type_name("SECONDS");
  watch
      .add_option("--hang", options.hang,
                  "How long GPU work may take before it counts as hung (default: 60)")
      ->type_name("SECONDS");
  watch
      .add_option("-o,--output", options.run.output,
                  "The trace (default: PROGRAM.N.pftrace), with %p, %h, %r and %q{VARIABLE}")
      ->type_name("FILE");
  addForce(watch, options.run.overwrite);
  addSources(watch, options.run);
  watch.footer("Put the program and its arguments last: tracecup watch [OPTIONS] [--] PROGRAM...");
  return watch.prefix_command();
}

CLI::App* addInspector(CLI::App& app, const std::string& name, const char* help,
                       InspectOptions& options) {
  CLI::App* command = app.add_subcommand(name, help);
  command->add_option("PID", options.pid, "Any process of the job, as tracecup ps lists them")
      ->type_name("")
      ->required();
  command
      ->add_option("-o,--output", options.output, "The trace (default: " + name + ".PID.N.pftrace)")
      ->type_name("FILE");
  addForce(*command, options.overwrite);
  return command;
}

CLI::App* addConverter(CLI::App& app, const char* name, const char* help, const char* output,
                       ConvertOptions& options) {
  CLI::App* command = app.add_subcommand(name, help);
  command
      ->add_option("TRACE", options.traces,
                   "Also a folder, PyTorch's JSON or the SQLite of nsys. Several are read as one")
      ->type_name("")
      ->required();
  command->add_option("-o,--output", options.output, output)->type_name("FILE");
  addForce(*command, options.overwrite);
  return command;
}

void addSelection(CLI::App& command, Selection& selection) {
  command
      .add_option("--from", selection.from,
                  "Only what starts this long after the trace's start, or later")
      ->type_name("SECONDS");
  command.add_option("--to", selection.to, "Only what starts before this")->type_name("SECONDS");
  command.add_option("--pid", selection.pids, "Only these processes")
      ->type_name("LIST")
      ->allow_extra_args(false)
      ->delimiter(',');
  command.add_option("--rank", selection.ranks, "Only these ranks")
      ->type_name("LIST")
      ->allow_extra_args(false)
      ->delimiter(',');
}

void addFormat(CLI::App& command, ConvertOptions& options, const Words& formats) {
  command
      .add_option("--format", options.format,
                  "The default is " + formats[0] + ", or the output's extension")
      ->check(CLI::IsMember(formats));
}

CLI::App* addStats(CLI::App& app, ConvertOptions& files, StatsOptions& options) {
  CLI::App* stats =
      addConverter(app, "stats", "Print time by kernel, copy, call, NVTX range and call site",
                   "The default is standard output", files);
  addFormat(*stats, files, {"text", "csv", "json"});
  Words ids{"counters"};
  for (const auto& heading : tracecup::analysis::kHeadings) ids.emplace_back(heading.id);
  stats
      ->add_option("-r,--report", options.reports,
                   "The tables to print (default: all but stacks and nvtx-gpu)")
      ->allow_extra_args(false)
      ->delimiter(',')
      ->check(CLI::IsMember(ids));
  addSelection(*stats, options.selection);
  stats
      ->add_option("--range", options.selection.range,
                   "Only what happened in these NVTX ranges; * is any text")
      ->type_name("NAME");
  stats
      ->add_option("--stream", options.selection.streams,
                   "Of the GPU work, only that of these streams")
      ->type_name("LIST")
      ->allow_extra_args(false)
      ->delimiter(',');
  stats->add_flag("--by-rank", options.isByRank,
                  "Tables for each rank, or each process that has none");
  return stats;
}

// Each sets `status` when it has run.
void addExplainers(CLI::App& app, ConvertOptions& files, ExplainOptions& options,
                   std::optional<int>& status) {
  CLI::App* explainer =
      addConverter(app, "explain", "Say where a step's time goes, and what would save most",
                   "The default is standard output", files);
  addFormat(*explainer, files, {"text", "json"});
  explainer->callback([&] { status = explain(files, options); });

  CLI::App* differ = app.add_subcommand("diff", "Say what has become slower or faster in a step");
  differ->add_option("BEFORE", options.before, "A trace, or a folder with each rank's")
      ->type_name("")
      ->required();
  differ->add_option("AFTER", options.after, "The same, of the other run")
      ->type_name("")
      ->required();
  differ->add_option("-o,--output", files.output, "The default is standard output")
      ->type_name("FILE");
  addForce(*differ, files.overwrite);
  addFormat(*differ, files, {"text", "json"});
  differ
      ->add_option("--fail-over", options.failOver,
                   "Exit with 1 if a step is slower by more than this")
      ->type_name("PERCENT");
  differ->callback([&] { status = diff(files, options); });

  CLI::App* reporter = addConverter(
      app, "report", "Write the explanation as one page, with a timeline and a flame graph",
      "The default is the trace's name with .html", files);
  addFormat(*reporter, files, {"html", "json"});
  reporter->callback([&] { status = report(files, options); });
  for (CLI::App* each : {explainer, differ, reporter}) addSelection(*each, options.selection);

  // For the Python package, which spreads the files over a cluster.
  CLI::App* summariser = addConverter(app, "summarise", "", "", files)->group("");
  summariser->add_flag("--list", options.onlyLists);
  summariser->callback([&] { status = writeSummary(files, options); });
}

CLI::App* addExport(CLI::App& app, ConvertOptions& options) {
  CLI::App* command = addConverter(
      app, "export", "Convert to Perfetto, Chrome's JSON, JSON lines or the SQLite of nsys",
      "The default is the trace's name with the type's extension", options);
  command->add_option("-t,--type", options.format, "The default follows the output's extension")
      ->check(CLI::IsMember({"perfetto", "chrome", "jsonl", "sqlite"}));
  return command;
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

}  // namespace

int main(int argc, char** argv) try {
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
  CLI::App* mergeCommand = addConverter(app, "merge", "Join the traces of many ranks or runs",
                                        "The joined trace", convert);
  mergeCommand->get_option("--output")->required();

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
} catch (const std::exception& error) {
  std::fprintf(stderr, "tracecup: error: %s\n", tracecup::printable(error.what()).c_str());
  return kOwnFailure;
}
