#include "cli/files/summaries.h"

#include <sched.h>

#include <atomic>
#include <cmath>
#include <fstream>
#include <future>
#include <mutex>

#include "analysis/steps/storage.h"
#include "analysis/steps/summarise.h"
#include "cli/files/progress_bar.h"
#include "cli/files/traces.h"

namespace tracecup::cli {
namespace {

using analysis::Summary;

// Each holds about 100 MiB.
constexpr size_t kMostThreads = 8;
constexpr double kShareOfReading = 0.7;

void append(Summary& all, Summary more) {
  std::ranges::move(more.gpus, std::back_inserter(all.gpus));
  std::ranges::move(more.diagnostics, std::back_inserter(all.diagnostics));
}

std::optional<Summary> storedIn(const std::string& path) {
  if (sizeOf(path) == 0) return std::nullopt;
  std::ifstream file(path, std::ios::binary);
  std::string magic(analysis::kSummaryMagic.size(), '\0');
  if (!file.read(magic.data(), static_cast<std::streamsize>(magic.size())) ||
      magic != analysis::kSummaryMagic)
    return std::nullopt;
  Summary all;
  for (file.seekg(0); file.peek() != EOF;) append(all, analysis::loadSummary(file));
  return all;
}

// `advance` takes how many more of the file's bytes count as dealt with.
Summary summariseFile(const std::string& path, const Filter& filter,
                      const DetailChooser& wantsDetail,
                      const std::function<void(uint64_t)>& advance) {
  if (std::optional<Summary> stored = storedIn(path)) return std::move(*stored);
  const auto size = static_cast<double>(sizeOf(path));
  double shown = 0;
  const auto show = [&](double bytes) {
    if (bytes - shown >= size / 200)
      advance(static_cast<uint64_t>(bytes - std::exchange(shown, bytes)));
  };
  analysis::Timelines timelines;
  analysis::Diagnostics diagnostics;
  const auto add = [&](const trace::Process& process, const trace::Event& event) {
    if (!filter.passes(process, event)) return;
    diagnostics.add(process, event);
    timelines.add(process, event);
  };
  readTracesQuietly({path}, add,
                    [&](uint64_t bytes) { show(kShareOfReading * static_cast<double>(bytes)); });
  timelines.onScanned = [&](double scans) {
    show(size * std::lerp(kShareOfReading, 1, std::min(scans / analysis::kScansInSummary, 1.0)));
  };
  Summary summary{summarise(timelines, wantsDetail), diagnostics.list()};
  show(size);
  return summary;
}

size_t coreCount() {
  cpu_set_t cores;
  return sched_getaffinity(0, sizeof cores, &cores) == 0 ? CPU_COUNT(&cores) : kMostThreads;
}

}  // namespace

Summary summariseFiles(const std::vector<std::string>& paths, const Selection& selection,
                       const DetailChooser& wantsDetail) {
  const Filter filter(selection, paths);
  ProgressBar progress(paths);
  std::mutex mutex;
  uint64_t done = 0;
  const auto advance = [&](uint64_t bytes) {
    const std::lock_guard lock(mutex);
    progress.show(done += bytes);
  };
  std::vector<Summary> summaries(paths.size());
  std::atomic<size_t> next = 0;
  const auto work = [&] {
    try {
      for (size_t at = 0; (at = next++) < paths.size();)
        summaries[at] = summariseFile(paths[at], filter, wantsDetail, advance);
    } catch (...) {
      next = paths.size();
      throw;
    }
  };
  std::vector<std::future<void>> workers(std::min({paths.size(), coreCount(), kMostThreads}));
  for (std::future<void>& each : workers) each = std::async(std::launch::async, work);
  for (std::future<void>& each : workers) each.get();
  Summary all;
  for (Summary& each : summaries) append(all, std::move(each));
  return all;
}

}  // namespace tracecup::cli
