#pragma once

#include <functional>
#include <memory>
#include <string>

#include "trace/event.h"

namespace tracecup::exporting {

// Takes a timeline's events in any order, and keeps none of them. Throws std::runtime_error.
class Exporter {
 public:
  virtual ~Exporter() = default;
  virtual void add(const trace::Process& process, const trace::Event& event) = 0;
  virtual void finish() = 0;
};

using Sink = std::function<void(std::string_view bytes)>;

// Chunks of the current format, to follow a trace's header.
std::unique_ptr<Exporter> perfettoExporter(Sink sink, uint64_t run);

// Times count from `origin`, which is on the wall clock.
std::unique_ptr<Exporter> chromeExporter(Sink sink, uint64_t origin);
std::unique_ptr<Exporter> sqliteExporter(const std::string& path, uint64_t origin);

}  // namespace tracecup::exporting
