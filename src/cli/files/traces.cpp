#include "cli/files/traces.h"

#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <filesystem>
#include <memory>
#include <system_error>

#include "analysis/text.h"
#include "base/text/format.h"
#include "symbols/namer.h"
#include "trace/diagnostics.h"

namespace tracecup::cli {
namespace {

class ProgressBar {
 public:
  explicit ProgressBar(uint64_t total) : total_(isatty(STDERR_FILENO) != 0 ? total : 0) {}
  ~ProgressBar() {
    if (percent_ >= 0) std::fputs("\r\033[K", stderr);
  }
  ProgressBar(const ProgressBar&) = delete;
  ProgressBar& operator=(const ProgressBar&) = delete;

  void show(uint64_t done) {
    if (total_ == 0 || done == done_) return;
    done_ = done;
    const auto percent = static_cast<int>(100 * std::min(done, total_) / total_);
    if (percent == percent_) return;
    percent_ = percent;
    constexpr int kWidth = 40;
    std::fprintf(stderr, "\r[%-*s] %3d%% of %s", kWidth,
                 std::string(percent * kWidth / 100, '#').c_str(), percent,
                 analysis::sizeText(total_).c_str());
  }

 private:
  uint64_t total_;
  uint64_t done_ = 0;
  int percent_ = -1;
};

std::unique_ptr<std::FILE, int (*)(std::FILE*)> openTrace(const std::string& path) {
  std::FILE* file = std::fopen(path.c_str(), "rbe");
  if (file == nullptr)
    throw std::system_error(errno, std::generic_category(), "cannot open " + path);
  return {file, std::fclose};
}

}  // namespace

std::vector<trace::ReadProblem> readTraces(const std::vector<std::string>& paths,
                                           const trace::EventVisitor& visit) {
  uint64_t total = 0;
  for (const std::string& path : paths) {
    std::error_code isUnknown;
    const uintmax_t size = std::filesystem::file_size(path, isUnknown);
    total += isUnknown ? 0 : size;
  }
  std::vector<trace::ReadProblem> problems;
  const trace::Reader* current = nullptr;
  uint64_t done = 0;
  std::optional<ProgressBar> progress(total);
  symbols::Namer namer(visit);
  trace::Merger merger([&](const trace::Process& process, const trace::Event& event) {
    progress->show(done + current->bytesRead());
    namer.add(process, event);
  });
  for (const std::string& path : paths) {
    const auto file = openTrace(path);
    trace::Reader reader(file.get(), path);
    current = &reader;
    for (trace::ReadProblem& problem : merger.read(reader)) problems.push_back(std::move(problem));
    done += reader.bytesRead();
  }
  progress.reset();
  if (const size_t repeated = merger.repeatedProcesses(); repeated > 0) {
    std::fprintf(stderr, "tracecup: note: %s in more than one file, and read once\n",
                 analysis::counted(repeated, "process is", "processes are").c_str());
  }
  return problems;
}

int statusAfter(const std::vector<trace::ReadProblem>& problems) {
  const auto isDamage = [](const auto& each) {
    return each.id == trace::diagnostic_id::kTraceDamaged;
  };
  return std::any_of(problems.begin(), problems.end(), isDamage) ? 1 : 0;
}

int reportProblems(const std::vector<trace::ReadProblem>& problems) {
  for (const trace::ReadProblem& each : problems) {
    const std::string text = printable(analysis::withCount(each.message, each.count));
    std::fputs(formatted("tracecup: {}: {}\n", trace::wordFor(each.level), text).c_str(), stderr);
  }
  return statusAfter(problems);
}

uint64_t originOf(const std::vector<std::string>& paths) {
  uint64_t origin = UINT64_MAX;
  for (const std::string& path : paths) {
    // A pipe will not do, because the caller reads the file again.
    if (std::filesystem::is_other(path)) throw std::runtime_error(path + " is not a regular file");
    origin = std::min(origin, trace::Reader(openTrace(path).get(), path).next()->start);
  }
  return origin;
}

}  // namespace tracecup::cli
