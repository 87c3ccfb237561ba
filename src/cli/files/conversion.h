// What the commands that turn traces into another file have in common.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "trace/process.h"

namespace tracecup::cli {

struct ConvertOptions {
  std::vector<std::string> traces;
  std::string output;
  bool overwrite = false;
  // If it is empty, the output's extension decides.
  std::string format;

  bool hasFormat(const std::string& name) const {
    return format.empty() ? output.ends_with("." + name) : format == name;
  }
};

enum class ExportFormat : uint8_t { kPerfetto, kChrome, kJsonLines, kSqlite };

// Throws if the output is one of the traces. Not even --force may replace a trace with something
// that is made from it.
void checkIsNoInput(const ConvertOptions& options);

// Writes the traces to options.output, and returns the exit status. `onProcess` is called whenever
// the events change from one process to another.
int convert(const ConvertOptions& options, ExportFormat format,
            const std::function<void(const trace::Process&)>& onProcess = {});

}  // namespace tracecup::cli
