#include <CLI/CLI.hpp>
#include <cstdio>
#include <span>

#include "cli/env.h"
#include "cli/exec.h"
#include "cli/run.h"
#include "cli/support.h"

namespace {

// The words after `--`, which must be all that the subcommand has left unparsed.
std::vector<std::string> commandOf(const CLI::App& subcommand, std::span<char*> rest,
                                   const std::string& usage) {
  const auto extras = subcommand.remaining();
  if (rest.size() >= 2 && extras.empty()) return {rest.begin() + 1, rest.end()};
  throw std::runtime_error((extras.empty() ? "no program was given" : "unexpected " + extras[0]) +
                           "; use: " + usage + " -- PROGRAM [ARGUMENT...]");
}

}  // namespace

int main(int argc, char** argv) try {
  CLI::App app("Traces CUDA programs with an open implementation of CUPTI.", "tracecup");
  app.set_version_flag("--version", "tracecup " TRACECUP_VERSION);
  app.require_subcommand(1);

  tracecup::cli::RunOptions run;
  CLI::App* runCommand = app.add_subcommand(
      "run", "Run a program, write a trace for Perfetto and print a summary to standard error");
  runCommand->add_option("-o,--output", run.output, "The trace file (default: PROGRAM.N.pftrace)")
      ->type_name("FILE");
  runCommand->add_flag("-f,--force", run.overwrite, "Replace the file if it exists");
  runCommand->footer(
      "Put the program and its arguments last: tracecup run [OPTIONS] -- PROGRAM...");
  runCommand->allow_extras();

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
  char** const separator =
      std::find_if(argv, end, [](const char* word) { return word == std::string("--"); });
  CLI11_PARSE(app, static_cast<int>(separator - argv), argv);
  if (supportCommand->parsed()) return tracecup::cli::printSupport(name);
  const std::span rest(separator, end);
  if (envCommand->parsed()) {
    if (!rest.empty()) throw std::runtime_error("env runs no program; use tracecup exec");
    tracecup::cli::printEnv();
    return 0;
  }
  if (execCommand->parsed()) {
    return tracecup::cli::exec(commandOf(*execCommand, rest, "tracecup exec"));
  }
  run.command = commandOf(*runCommand, rest, "tracecup run [-o FILE] [-f]");
  return tracecup::cli::run(run);
} catch (const std::exception& error) {
  std::fprintf(stderr, "tracecup: error: %s\n", error.what());
  return tracecup::cli::kOwnFailure;
}
