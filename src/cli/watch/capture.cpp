#include "cli/watch/capture.h"

#include "trace/diagnostics.h"

namespace tracecup::cli {
namespace {

using Part = Connection::Capture;

// A process that is stopped cannot answer.
constexpr uint64_t kLongestWaitForRecorder = 3 * trace::kSecond;
// A caller that is further behind is dropped.
constexpr size_t kMostUnsent = 32U << 20U;

}  // namespace

void Capture::forward(Connection& recorder, const History::News& news) {
  if (news.beginsCapture && recorder.capture == Part::kAsked) {
    recorder.capture = Part::kForwarded;
    if (recorder.age() > trace::now() - began_) switched_ = trace::now();
    if (isWanted()) caller_->send(recorder.history()->contextForCapture());
  }
  if (recorder.capture != Part::kForwarded) return;
  if (isWanted()) caller_->send(news.chunk);
  if (news.completesCapture) recorder.capture = Part::kNone;
}

bool Capture::advance(std::list<Connection>& connections, bool isLast) {
  if (isWanted() && caller_->unsentBytes() > kMostUnsent) caller_->close();
  if (isWanted() && !caller_->isOpen()) caller_ = nullptr;
  bool hasAllBegun = true;
  bool hasAllEnded = true;
  for (Connection& each : connections) {
    if (!each.is(watch::Request::kRecorder)) continue;
    if (ended_ == 0 && each.capture == Part::kNone) {
      each.send(watch::Command::kBeginCapture);
      each.capture = Part::kAsked;
    }
    hasAllBegun &= each.capture != Part::kAsked;
    hasAllEnded &= each.capture == Part::kNone;
  }
  const uint64_t now = trace::now();
  if (ended_ != 0) {
    if (!hasAllEnded && now - ended_ < watch::kLongestWaitForWork + kLongestWaitForRecorder)
      return false;
    finish(connections);
    return true;
  }
  const bool isDue =
      now - switched_ >= duration_ && (hasAllBegun || now - began_ > kLongestWaitForRecorder);
  if (isWanted() && !isDue && !isLast) return false;
  ended_ = now;
  for (Connection& each : connections) {
    if (each.capture != Part::kNone) each.send(watch::Command::kEndCapture);
  }
  return false;
}

void Capture::finish(std::list<Connection>& connections) {
  for (Connection& each : connections) {
    if (std::exchange(each.capture, Part::kNone) == Part::kNone || each.history() == nullptr ||
        !isWanted())
      continue;
    caller_->send(each.history()->chunkOf(
        trace::diagnosticEvent(trace::DiagnosticLevel::kError, trace::diagnostic_id::kNoAnswer,
                               "process " + std::to_string(each.history()->process().pid) +
                                   " did not complete the capture; it may be stopped",
                               trace::now())));
  }
  if (isWanted()) caller_->finish();
}

}  // namespace tracecup::cli
