#include "cli/arguments/trace_commands.h"

#include "analysis/statistics.h"

namespace tracecup::cli {
namespace {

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

}  // namespace

CLI::App* addStats(CLI::App& app, ConvertOptions& files, StatsOptions& options) {
  CLI::App* stats =
      addConverter(app, "stats", "Print time by kernel, copy, call, NVTX range and call site",
                   "The default is standard output", files);
  addFormat(*stats, files, {"text", "csv", "json"});
  Words ids{"counters"};
  for (const auto& heading : analysis::kHeadings) ids.emplace_back(heading.id);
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

CLI::App* addMerge(CLI::App& app, ConvertOptions& options) {
  CLI::App* command = addConverter(app, "merge", "Join the traces of many ranks or runs",
                                   "The joined trace", options);
  command->get_option("--output")->required();
  return command;
}

}  // namespace tracecup::cli
