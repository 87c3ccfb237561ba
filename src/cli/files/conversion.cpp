#include "cli/files/conversion.h"

#include <filesystem>
#include <utility>

#include "base/text/printable.h"
#include "cli/files/output_file.h"
#include "cli/files/traces.h"
#include "export/exporter.h"
#include "trace/writer.h"

namespace tracecup::cli {
namespace {

std::unique_ptr<exporting::Exporter> exporterFor(ExportFormat format, OutputFile& file,
                                                 uint64_t origin) {
  const exporting::Sink sink = [&file](std::string_view bytes) { file.write(bytes); };
  switch (format) {
    case ExportFormat::kChrome:
      return exporting::chromeExporter(sink, origin);
    case ExportFormat::kJsonLines:
      return exporting::jsonLinesExporter(sink);
    case ExportFormat::kSqlite:
      if (file.partialPath().empty())
        throw std::runtime_error("a database cannot go to standard output");
      return exporting::sqliteExporter(file.partialPath(), origin);
    case ExportFormat::kPerfetto:
      break;
  }
  // No run has the id 0, so no recorder will append to this file.
  file.write(trace::traceHeader(0, origin));
  return exporting::perfettoExporter(sink, 0);
}

}  // namespace

void checkIsNoInput(const ConvertOptions& options) {
  for (const std::string& trace : options.traces) {
    std::error_code isMissing;
    if (std::filesystem::equivalent(options.output, trace, isMissing))
      throw std::runtime_error(options.output +
                               " is one of the traces to be read; name another with -o");
  }
}

int convert(const ConvertOptions& options, ExportFormat format,
            const std::function<void(const trace::Process&)>& onProcess) {
  const uint64_t origin = format != ExportFormat::kJsonLines ? originOf(options.traces) : 0;
  checkIsNoInput(options);
  OutputFile file(options.output, options.overwrite);
  auto exporter = exporterFor(format, file, origin);
  const trace::Process* last = nullptr;
  const auto problems = readTraces(options.traces, [&](const auto& process, const auto& event) {
    if (onProcess && std::exchange(last, &process) != &process) onProcess(process);
    exporter->add(process, event);
  });
  exporter->finish();
  exporter.reset();
  file.commit();
  if (options.output != "-") std::fprintf(stderr, "Wrote %s\n", printable(options.output).c_str());
  return reportProblems(problems);
}

}  // namespace tracecup::cli
