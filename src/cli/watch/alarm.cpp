#include "cli/watch/alarm.h"

#include <csignal>

#include "analysis/text.h"
#include "base/text/format.h"

namespace tracecup::cli {
namespace {

using trace::Number;

// An incident must last this long. A process that was stopped reports a hang until it has looked
// again, one whose socket was closed connects anew, and a fault is often followed by a crash.
constexpr uint64_t kTimeToSettle = 300 * trace::kMillisecond;
// So that workers which crash in a loop do not fill the disk.
constexpr size_t kMostTracesBeforeEnd = 16;
constexpr uint64_t kDeath = 0;
constexpr uint64_t kFault = UINT64_MAX;

// Other signals are how a program ends its workers, and count only if it fails.
bool isCrash(int signal) {
  return signal == SIGSEGV || signal == SIGBUS || signal == SIGILL || signal == SIGFPE ||
         signal == SIGABRT || signal == SIGTRAP || signal == SIGSYS;
}

}  // namespace

void Alarm::raise(Cause cause) {
  if (!raised_) raised_ = std::move(cause);
}

void Alarm::noteEnd(std::optional<bool> hasFailed) {
  hasEnded_ = true;
  const bool wasSignalled = std::ranges::any_of(histories_.all(), &History::signal);
  if (hasFailed.value_or(wasSignalled))
    raise({hasFailed ? "the program failed" : "the program was killed"});
}

std::map<Alarm::Incident, std::string> Alarm::incidents() const {
  std::map<Incident, std::string> found;
  for (const History& history : histories_.all()) {
    const trace::Process& process = history.process();
    const auto add = [&](uint64_t kind, const std::string& what) {
      found[{process.pid, process.began, kind}] = formatted("process {} {}", process.pid, what);
    };
    if (history.connections == 0 && !history.ending()) add(kDeath, "was killed");
    if (isCrash(history.signal())) add(kDeath, "crashed");
    for (const auto& each : history.report()) {
      const trace::Numbers& numbers = each.event.numbers;
      if (!each.event.error.empty()) {
        add(kFault, "had a GPU fault");
      } else if (numbers[Number::kElapsed] >= histories_.hang()) {
        add(numbers[Number::kCorrelation] + 1,
            "has had GPU work unfinished for over " + analysis::durationText(histories_.hang()));
      }
    }
  }
  return found;
}

// It changes when a trace would show other work, or a new fault.
uint64_t Alarm::measureOfContents() const {
  uint64_t measure = 0;
  for (const History& history : histories_.all()) {
    measure += history.process().began + history.activity();
    measure += known_.contains({history.process().pid, history.process().began, kFault}) ? 1 : 0;
  }
  return measure;
}

std::optional<Alarm::Cause> Alarm::check() {
  if (!histories_.areKept() || histories_.all().empty()) {
    raised_.reset();
    pendingSince_ = 0;
    return std::nullopt;
  }
  const std::map<Incident, std::string> present = incidents();
  std::erase_if(known_, [&](const Incident& each) { return !present.contains(each); });
  std::optional<Cause> cause = raised_;
  for (const auto& [incident, text] : present) {
    if (!known_.contains(incident)) cause = {text};
  }
  const uint64_t now = trace::now();
  if (!cause || pendingSince_ == 0) pendingSince_ = cause ? now : 0;
  if (!cause || now - pendingSince_ < kTimeToSettle) return std::nullopt;

  pendingSince_ = 0;
  raised_.reset();
  for (const auto& [incident, text] : present) known_.insert(incident);
  const uint64_t contents = measureOfContents();
  if (written_ == contents || (count_ >= kMostTracesBeforeEnd && !hasEnded_)) return std::nullopt;
  written_ = contents;
  if (++count_ == kMostTracesBeforeEnd)
    cause->text += "; no more is written until the program ends";
  return cause;
}

}  // namespace tracecup::cli
