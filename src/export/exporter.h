#pragma once

#include <functional>
#include <memory>
#include <string>

#include "trace/event.h"
#include "trace/process.h"

namespace tracecup::exporting {

// Takes a trace's events in any order, and keeps none of them. Throws std::runtime_error.
class Exporter {
 public:
  virtual ~Exporter() = default;
  virtual void add(const trace::Process& process, const trace::Event& event) = 0;
  virtual void finish() = 0;
};

using Sink = std::function<void(std::string_view bytes)>;

// Writes chunks of the current format. The caller writes the trace's header first.
std::unique_ptr<Exporter> perfettoExporter(Sink sink, uint64_t run);

// A JSON object on a line for each event, with its time on the wall clock.
std::unique_ptr<Exporter> jsonLinesExporter(Sink sink);

// Times count from `origin`, which is on the wall clock.
std::unique_ptr<Exporter> chromeExporter(Sink sink, uint64_t origin);
std::unique_ptr<Exporter> sqliteExporter(const std::string& path, uint64_t origin);

}  // namespace tracecup::exporting
