#include <CLI/CLI.hpp>
#include <cstdio>

#include "cli/run.h"
#include "cli/support.h"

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
  if (end - separator < 2 || runCommand->remaining_size() != 0) {
    const auto extras = runCommand->remaining();
    throw std::runtime_error((extras.empty() ? "no program was given" : "unexpected " + extras[0]) +
                             "; use: tracecup run [-o FILE] [-f] -- PROGRAM [ARGUMENT...]");
  }
  run.command.assign(separator + 1, end);
  return tracecup::cli::run(run);
} catch (const std::exception& error) {
  std::fprintf(stderr, "tracecup: error: %s\n", error.what());
  return tracecup::cli::kOwnFailure;
}
