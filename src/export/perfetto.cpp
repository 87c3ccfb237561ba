#include <map>
#include <utility>
#include <vector>

#include "export/exporter.h"
#include "trace/writer.h"

namespace tracecup::exporting {
namespace {

class PerfettoExporter : public Exporter {
 public:
  PerfettoExporter(Sink sink, uint64_t run) : sink_(std::move(sink)), run_(run) {}

  void add(const trace::Process& process, const trace::Event& event) override {
    constexpr size_t kMostHeld = 4U << 20U;
    if (process_ != &process) {
      process_ = &process;
      writer_ = &writers_.try_emplace(process.id, process, run_).first->second;
    }
    const size_t before = writer_->size();
    if (before == 0) holding_.push_back(writer_);
    writer_->add(event);
    held_ += writer_->size() - before;
    if (held_ > kMostHeld) finish();
  }

  // Processes take turns in small chunks, so they are gathered, to compress well.
  void finish() override {
    for (trace::Writer* writer : std::exchange(holding_, {})) sink_(writer->take());
    held_ = 0;
  }

 private:
  Sink sink_;
  uint64_t run_;
  std::map<uint32_t, trace::Writer> writers_;
  const trace::Process* process_ = nullptr;
  trace::Writer* writer_ = nullptr;
  std::vector<trace::Writer*> holding_;
  size_t held_ = 0;
};

}  // namespace

std::unique_ptr<Exporter> perfettoExporter(Sink sink, uint64_t run) {
  return std::make_unique<PerfettoExporter>(std::move(sink), run);
}

}  // namespace tracecup::exporting
