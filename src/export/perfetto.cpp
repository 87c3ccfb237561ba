#include <map>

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
      finish();
      process_ = &process;
      writer_ = &writers_.try_emplace(process.id, process, run_).first->second;
    }
    writer_->add(event);
    if (writer_->size() > kMostHeld) finish();
  }

  void finish() override {
    if (writer_ != nullptr) sink_(writer_->take());
  }

 private:
  Sink sink_;
  uint64_t run_;
  std::map<uint32_t, trace::Writer> writers_;
  const trace::Process* process_ = nullptr;
  trace::Writer* writer_ = nullptr;
};

}  // namespace

std::unique_ptr<Exporter> perfettoExporter(Sink sink, uint64_t run) {
  return std::make_unique<PerfettoExporter>(std::move(sink), run);
}

}  // namespace tracecup::exporting
