#include "cli/export.h"

#include <array>
#include <filesystem>
#include <stdexcept>

namespace tracecup::cli {
namespace {

struct ExportType {
  ExportFormat format;
  std::string_view name;
  std::string_view extension;
};
constexpr std::array<ExportType, 4> kExportTypes{{{ExportFormat::kPerfetto, "perfetto", ".pftrace"},
                                                  {ExportFormat::kChrome, "chrome", ".json"},
                                                  {ExportFormat::kJsonLines, "jsonl", ".jsonl"},
                                                  {ExportFormat::kSqlite, "sqlite", ".sqlite"}}};

ExportType exportTypeOf(const ConvertOptions& options) {
  for (const ExportType& type : kExportTypes) {
    if (options.format.empty() ? options.output.ends_with(type.extension)
                               : options.format == type.name) {
      return type;
    }
  }
  throw std::runtime_error(
      "give --type perfetto, chrome, jsonl or sqlite, or an output that ends in .pftrace, .json, "
      ".jsonl or .sqlite");
}

}  // namespace

int exportTraces(const ConvertOptions& options) {
  const ExportType type = exportTypeOf(options);
  ConvertOptions named = options;
  if (named.output.empty())
    named.output = std::filesystem::path(options.traces[0]).replace_extension(type.extension);
  return convert(named, type.format);
}

}  // namespace tracecup::cli
