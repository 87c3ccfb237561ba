#include "cli/arguments/recording_commands.h"

namespace tracecup::cli {
namespace {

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

}  // namespace

void addRun(CLI::App& app, RunOptions& options) {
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
                  "The trace (default: PROGRAM.N.pftrace), with %n, %p, %h, %r and %q{VARIABLE}")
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

}  // namespace tracecup::cli
