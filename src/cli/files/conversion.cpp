#include "cli/files/conversion.h"

#include <algorithm>
#include <filesystem>
#include <set>

#include "analysis/tables.h"
#include "cli/files/output_file.h"
#include "cli/files/traces.h"
#include "export/exporter.h"
#include "trace/writer.h"

namespace tracecup::cli {
namespace {

struct Format {
  std::string_view name;
  std::string_view extension;
};
constexpr std::array<Format, 3> kExportFormats{
    {{"perfetto", ".pftrace"}, {"chrome", ".json"}, {"sqlite", ".sqlite"}}};

// Not even --force replaces a trace with something made from it.
void checkIsNoInput(const std::string& output, const std::vector<std::string>& traces) {
  for (const std::string& trace : traces) {
    std::error_code isMissing;
    if (std::filesystem::equivalent(output, trace, isMissing))
      throw std::runtime_error(output + " is one of the traces to be read; name another with -o");
  }
}

Format exportFormat(const ConvertOptions& options) {
  for (const Format& format : kExportFormats) {
    if (options.format.empty() ? options.output.ends_with(format.extension)
                               : options.format == format.name) {
      return format;
    }
  }
  throw std::runtime_error(
      "give --type perfetto, chrome or sqlite, or an output that ends in .pftrace, .json or "
      ".sqlite");
}

std::unique_ptr<exporting::Exporter> exporterFor(const Format& format, OutputFile& file,
                                                 uint64_t origin) {
  const exporting::Sink sink = [&file](std::string_view bytes) { file.write(bytes); };
  if (format.name == "chrome") return exporting::chromeExporter(sink, origin);
  if (format.name == "sqlite") {
    if (file.partialPath().empty())
      throw std::runtime_error("a database cannot go to standard output");
    return exporting::sqliteExporter(file.partialPath(), origin);
  }
  // An id that no run has, so that none appends to the file.
  file.write(trace::traceHeader(0, origin));
  return exporting::perfettoExporter(sink, 0);
}

// Which ranks a timeline has, of how many.
class RankRoll {
 public:
  void add(const trace::Process& process) {
    if (&process == last_ || !process.rank) return;
    last_ = &process;
    present_.insert(process.rank->index);
    count_ = std::max(count_, process.rank->count);
  }

  void warnOfMissing() const {
    if (present_.size() == count_) return;
    uint32_t first = 0;
    while (present_.contains(first)) ++first;
    std::fprintf(stderr, "tracecup: warning: the files have %zu of %u ranks; rank %u is missing\n",
                 present_.size(), count_, first);
  }

 private:
  const trace::Process* last_ = nullptr;
  std::set<uint32_t> present_;
  uint32_t count_ = 0;
};

int convert(const ConvertOptions& options, const Format& format, RankRoll& ranks) {
  const std::string output =
      !options.output.empty()
          ? options.output
          : std::filesystem::path(options.traces[0]).replace_extension(format.extension).string();
  const uint64_t origin = originOf(options.traces);
  checkIsNoInput(output, options.traces);
  OutputFile file(output, options.overwrite);
  auto exporter = exporterFor(format, file, origin);
  const auto damage = readTraces(options.traces, [&](const auto& process, const auto& event) {
    ranks.add(process);
    exporter->add(process, event);
  });
  exporter->finish();
  exporter.reset();
  file.commit();
  if (output != "-") std::fprintf(stderr, "Wrote %s\n", output.c_str());
  return reportDamage(damage);
}

}  // namespace

int exportTraces(const ConvertOptions& options) {
  RankRoll ranks;
  return convert(options, exportFormat(options), ranks);
}

int mergeTraces(const ConvertOptions& options) {
  RankRoll ranks;
  const int status = convert(options, kExportFormats[0], ranks);
  ranks.warnOfMissing();
  return status;
}

int printStats(const ConvertOptions& options) {
  checkIsNoInput(options.output, options.traces);
  OutputFile file(options.output.empty() ? "-" : options.output, options.overwrite);
  analysis::Statistics statistics;
  analysis::Findings findings;
  const auto damage = readTraces(options.traces, [&](const auto& process, const auto& event) {
    statistics.add(process, event);
    findings.add(process, event);
  });
  std::vector<analysis::Table> tables = statistics.tables();
  const std::vector<std::string>& wanted = options.reports;
  std::erase_if(tables, [&](const analysis::Table& table) {
    return !wanted.empty() && std::find(wanted.begin(), wanted.end(), table.id) == wanted.end();
  });

  const auto is = [&](const std::string& format) {
    return options.format.empty() ? options.output.ends_with("." + format)
                                  : options.format == format;
  };
  if (is("json")) {
    file.write(analysis::tablesAsJson(tables, findings.list()));
  } else if (!is("csv")) {
    file.write(analysis::tablesAsText(tables, false) + findings.text());
  } else {
    file.write(analysis::tablesAsCsv(tables));
  }
  file.commit();
  // A table has no place for these, and they include the damage.
  if (is("csv") && !findings.list().empty()) {
    std::fputs(findings.text().c_str(), stderr);
    return damage.empty() ? 0 : kDamagedInput;
  }
  return reportDamage(damage);
}

}  // namespace tracecup::cli
