#include "export/chrome_writer.h"
#include "export/exporter.h"
#include "trace/fields.h"

namespace tracecup::exporting {
namespace {

class JsonLinesExporter : public Exporter {
 public:
  explicit JsonLinesExporter(Sink sink) : sink_(std::move(sink)) {}

  [[gnu::flatten]] void add(const trace::Process& process, const trace::Event& event) override {
    constexpr size_t kMostHeld = 1U << 20U;
    json_.Reset(lines_);
    json_.StartObject();
    json_.word("category").word(trace::wordFor(event.category));
    json_.word("name").text(event.name);
    json_.word("start_ns").Uint64(event.start);
    if (event.end != 0) json_.word("duration_ns").Uint64(event.end - event.start);
    json_.word("host").text(process.host);
    json_.word("pid").Uint64(process.pid);
    if (process.rank) json_.word("rank").Uint64(process.rank->index);
    event.numbers.forEach([&](trace::Number key, uint64_t value) {
      json_.word(key == trace::Number::kNvtxCategory ? "nvtx_category" : trace::wordFor(key))
          .Uint64(value);
    });
    trace::forEachStoredText(event, [&](trace::Field field, std::string_view text) {
      if (field != trace::Field::kSymbol) json_.word(trace::wordFor(field)).text(text);
    });
    json_.EndObject();
    lines_.Put('\n');
    if (lines_.GetSize() >= kMostHeld) finish();
  }

  void finish() override {
    sink_({lines_.GetString(), lines_.GetSize()});
    lines_.Clear();
  }

 private:
  Sink sink_;
  rapidjson::StringBuffer lines_;
  ChromeWriter json_{lines_};
};

}  // namespace

std::unique_ptr<Exporter> jsonLinesExporter(Sink sink) {
  return std::make_unique<JsonLinesExporter>(std::move(sink));
}

}  // namespace tracecup::exporting
