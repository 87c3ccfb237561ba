#include "cli/watch/excerpt.h"

#include <fcntl.h>
#include <unistd.h>

#include <system_error>

#include "base/text/format.h"
#include "cli/files/traces.h"
#include "cli/watch/history.h"
#include "export/exporter.h"
#include "trace/diagnostics.h"

namespace tracecup::cli {
namespace {

using trace::Category;
using trace::Mark;
using trace::Number;

// Which of one process's events are wanted. It takes all of them once, to learn that.
class Window {
 public:
  explicit Window(bool isCapture) : isCapture_(isCapture) {}

  void learn(const trace::Event& event) {
    if (event.mark == (isCapture_ ? Mark::kCaptureBegan : Mark::kHistoryBegan)) from_ = event.start;
    if (isCapture_ && event.mark == Mark::kCaptureEnded) until_ = event.start;
    reportsLeft_ += event.category == Category::kProgress ? 1 : 0;
    // A call is delivered after it has begun, and so after the mark that is before it.
    if (isCapture_ && event.isCall() && holds(event.start))
      calls_.push_back(static_cast<uint32_t>(event.numbers[Number::kCorrelation]));
  }
  void finishLearning() { std::ranges::sort(calls_); }

  bool admits(const trace::Event& event) {
    reportsLeft_ -= event.category == Category::kProgress ? 1 : 0;
    if (event.category == Category::kProgress || event.category == Category::kUnfinished)
      return reportsLeft_ == 0;
    if (isContext(event)) return true;
    if (event.mark == Mark::kAnswered) return false;
    if (isCapture_ && event.isGpuWork())
      return std::ranges::binary_search(calls_, event.numbers[Number::kCorrelation]);
    if (isCapture_ && event.isCall()) return holds(event.start);
    return std::max(event.start, event.end) >= from_ && (event.start <= until_ || event.mark);
  }

 private:
  bool holds(uint64_t time) const { return time >= from_ && time <= until_; }

  bool isCapture_;
  uint64_t from_ = 0;
  uint64_t until_ = UINT64_MAX;
  size_t reportsLeft_ = 0;
  // By correlation id.
  std::vector<uint32_t> calls_;
};

std::string failureText(const Answers::Answer& answer) {
  return formatted("no trace from the tracecup watch in process {}: {}", answer.keeper.tool,
                   answer.failure);
}

}  // namespace

void checkHasChunks(const Answers& answers) {
  if (!answers.paths().empty()) return;
  for (const Answers::Answer& answer : answers.all()) {
    if (!answer.failure.empty()) throw std::runtime_error(failureText(answer));
  }
  throw std::runtime_error("the program has not used CUDA yet");
}

void writeExcerpt(const Answers& answers, watch::Request::Kind kind, OutputFile& file) {
  const bool isCapture = kind == watch::Request::kCapture;
  std::map<uint32_t, Window> windows;
  trace::Process earliest{.began = UINT64_MAX};
  readTraces(answers.paths(), [&](const trace::Process& process, const trace::Event& event) {
    windows.try_emplace(process.id, isCapture).first->second.learn(event);
    if (process.began < earliest.began) earliest = process;
  });
  for (auto& [id, window] : windows) window.finishLearning();

  file.write(trace::traceHeader(0, earliest.began));
  const auto exporter =
      exporting::perfettoExporter([&](std::string_view bytes) { file.write(bytes); }, 0);
  const auto diagnose = [&](trace::DiagnosticLevel level, std::string_view id,
                            std::string_view message) {
    exporter->add(earliest, trace::diagnosticEvent(level, id, message, trace::now()));
  };
  for (const Answers::Answer& answer : answers.all()) {
    if (!answer.failure.empty())
      diagnose(trace::DiagnosticLevel::kError, trace::diagnostic_id::kNoAnswer,
               failureText(answer));
  }
  if (!isCapture) {
    diagnose(trace::DiagnosticLevel::kNote, trace::diagnostic_id::kCoarseTimes,
             "GPU times in a history are coarse, as each record's error bound says; "
             "tracecup capture takes exact ones");
  }
  readTraces(answers.paths(), [&](const trace::Process& process, const trace::Event& event) {
    if (windows.at(process.id).admits(event)) exporter->add(process, event);
  });
  exporter->finish();
  file.commit();
}

std::string reserveName(const std::function<std::string(int)>& name) {
  for (int number = 1;; ++number) {
    std::string path = name(number);
    const int file = open(path.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    if (file < 0 && errno != EEXIST)
      throw std::system_error(errno, std::generic_category(), "cannot write " + path);
    if (file >= 0 && close(file) == 0) return path;
  }
}

}  // namespace tracecup::cli
