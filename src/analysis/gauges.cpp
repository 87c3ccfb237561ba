#include "analysis/gauges.h"

#include <algorithm>

#include "analysis/text.h"
#include "base/text/format.h"

namespace tracecup::analysis {
namespace {

using trace::Counter;

std::string textOf(const Gauge& gauge) {
  const auto range = [&](const char* what, double scale, const char* unit) {
    return formatted("{} {:.0f} {} ({:.0f} to {:.0f})", what, gauge.mean * scale, unit,
                     static_cast<double>(gauge.least) * scale,
                     static_cast<double>(gauge.most) * scale);
  };
  switch (gauge.counter) {
    case Counter::kMemoryInUse:
      return "at most " + sizeText(gauge.most) + " allocated";
    case Counter::kSmClock:
      return range("SM clock", 1, "MHz");
    case Counter::kPower:
      return range("power", 1e-3, "W");
    case Counter::kThrottled:
      return gauge.most == 0 ? "never throttled"
                             : formatted("throttled for {:.0f}% of the time", 100 * gauge.mean);
    default:
      return "";
  }
}

}  // namespace

void Gauges::Series::holdUntil(uint64_t time) {
  if (!since || time <= *since) return;
  duration += static_cast<double>(time - *since);
  integral += static_cast<double>(time - *since) * static_cast<double>(value);
  since = time;
}

void Gauges::add(const trace::Process& process, const trace::Event& event) {
  if (event.mark == trace::Mark::kRecordingEnded || event.mark == trace::Mark::kCaptureEnded) {
    for (auto& [key, series] : processes_[process.id].series) {
      series.holdUntil(event.start);
      series.since.reset();
    }
  }
  if (!event.counter) return;
  OfProcess& own = processes_[process.id];
  if (own.label.empty()) own.label = process.label();
  Series& series = own.series[{event.numbers[trace::Number::kDevice], *event.counter}];
  series.holdUntil(event.start);
  series.since = std::max(series.since.value_or(0), event.start);
  series.value = event.numbers[trace::Number::kValue];
  series.least = std::min(series.least, series.value);
  series.most = std::max(series.most, series.value);
}

std::vector<Gauge> Gauges::list() const {
  std::vector<Gauge> gauges;
  const bool hasSeveral = std::ranges::count_if(processes_, [](const auto& each) {
                            return !each.second.series.empty();
                          }) > 1;
  for (const auto& [id, process] : processes_) {
    for (const auto& [key, series] : process.series) {
      const std::string owner =
          hasSeveral ? formatted(" of {}, process {}", process.label, id) : "";
      const double mean = series.duration > 0 ? series.integral / series.duration
                                              : static_cast<double>(series.value);
      gauges.push_back(
          {formatted("GPU {}{}", key.first, owner), key.second, series.least, mean, series.most});
    }
  }
  return gauges;
}

std::string gaugesAsText(const std::vector<Gauge>& gauges, bool brief) {
  constexpr size_t kMostBriefGpus = 8;
  std::string text;
  const std::string* gpu = nullptr;
  size_t gpus = 0;
  for (const Gauge& gauge : gauges) {
    const std::string part = textOf(gauge);
    if (part.empty()) continue;
    const bool isNew = gpu == nullptr || *gpu != gauge.gpu;
    if (isNew && brief && ++gpus > kMostBriefGpus) {
      text += "\n  and more; see tracecup stats";
      break;
    }
    text += (isNew ? "\n  " + printable(gauge.gpu) + ": " : ", ") + part;
    gpu = &gauge.gpu;
  }
  return text.empty() ? "" : "GPU memory, clocks and power" + text + "\n\n";
}

}  // namespace tracecup::analysis
