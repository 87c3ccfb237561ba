#include "cli/files/selection.h"

#include "base/text/format.h"
#include "cli/files/traces.h"

namespace tracecup::cli {
namespace {

bool isAnyOf(const std::vector<uint32_t>& wanted, uint64_t value) {
  return wanted.empty() || std::ranges::count(wanted, value) != 0;
}

}  // namespace

Filter::Filter(Selection selection, const std::vector<std::string>& paths)
    : selection_(std::move(selection)), isAll_(selection_.isAll()) {
  const bool isInOrder = selection_.from >= 0 && selection_.from < selection_.to;
  if (!isInOrder)
    throw std::runtime_error(
        "--from and --to take seconds from the trace's start, and --to the later");
  if (!selection_.hasTimes() && selection_.range.empty()) return;
  const uint64_t origin = originOf(paths);
  const auto timeAt = [&](double seconds) {
    return origin + static_cast<uint64_t>(std::min(seconds, 4e9) * trace::kSecond);
  };
  time_ = {selection_.from != 0 ? timeAt(selection_.from) : 0, timeAt(selection_.to)};
  if (selection_.range.empty()) return;
  analysis::Timelines timelines(true);
  readTraces(paths, [&](const auto& process, const auto& event) { timelines.add(process, event); });
  if (range_.emplace(timelines, selection_.range).isEmpty())
    throw std::runtime_error(formatted(
        "no NVTX range is named \"{}\"; tracecup stats -r nvtx lists them", selection_.range));
}

bool Filter::admits(const trace::Process& process) const {
  return isAnyOf(selection_.pids, process.pid) &&
         isAnyOf(selection_.ranks, process.rank ? process.rank->index : UINT64_MAX);
}

bool Filter::passesSelection(const trace::Process& process, const trace::Event& event) const {
  using enum trace::Category;
  if (!admits(process)) return false;
  constexpr std::array kDescriptions{kDevice,     kName,  kDiagnostic, kProgress,
                                     kUnfinished, kFrame, kLifecycle};
  if (std::ranges::count(kDescriptions, event.category) != 0) return true;
  if (event.start < time_.first || event.start >= time_.second) return false;
  if (event.isGpuWork() && !isAnyOf(selection_.streams, event.numbers[trace::Number::kStream]))
    return false;
  // When counted calls were made is not known so exactly.
  return !range_ || (event.category != kCountedCalls && range_->contains(process, event));
}

}  // namespace tracecup::cli
