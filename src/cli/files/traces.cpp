#include "cli/files/traces.h"

#include <algorithm>
#include <cerrno>
#include <filesystem>
#include <memory>
#include <system_error>

#include "analysis/text.h"
#include "base/text/format.h"
#include "cli/files/progress_bar.h"
#include "import/importer.h"
#include "symbols/namer.h"
#include "trace/diagnostics.h"

namespace tracecup::cli {
namespace {

std::unique_ptr<std::FILE, int (*)(std::FILE*)> openTrace(const std::string& path) {
  std::FILE* file = std::fopen(path.c_str(), "rbe");
  if (file == nullptr)
    throw std::system_error(errno, std::generic_category(), "cannot open " + path);
  return {file, std::fclose};
}

}  // namespace

std::vector<std::string> tracesIn(const std::vector<std::string>& paths) {
  static constexpr auto kEndings = trace::words(".pftrace", ".json", ".json.gz", ".sqlite");
  std::vector<std::string> traces;
  for (const std::string& path : paths) {
    if (std::error_code isUnknown; !std::filesystem::is_directory(path, isUnknown)) {
      traces.push_back(path);
      continue;
    }
    std::array<std::set<std::string>, kEndings.size()> byEnding;
    for (const auto& entry : std::filesystem::directory_iterator(path)) {
      for (size_t at = 0; at < kEndings.size(); ++at) {
        if (entry.path().string().ends_with(kEndings[at]) && !entry.is_directory())
          byEnding[at].insert(entry.path());
      }
    }
    // Beside traces of ours, the others are likely to be their exports.
    const size_t before = traces.size();
    for (const auto& found : std::span(byEnding).first(byEnding[0].empty() ? byEnding.size() : 1))
      traces.insert(traces.end(), found.begin(), found.end());
    if (traces.size() == before)
      throw std::runtime_error(path +
                               " is a folder with no .pftrace, .json, .json.gz or .sqlite file");
  }
  return traces;
}

std::vector<trace::ReadProblem> readTracesQuietly(const std::vector<std::string>& paths,
                                                  const trace::EventVisitor& visit,
                                                  const std::function<void(uint64_t)>& showProgress,
                                                  size_t* repeatedProcesses) {
  std::vector<trace::ReadProblem> problems;
  const trace::Reader* current = nullptr;
  uint64_t done = 0;
  uint64_t shown = 0;
  symbols::Namer namer(visit);
  trace::Merger merger([&](const trace::Process& process, const trace::Event& event) {
    if (shown != current->bytesRead()) showProgress(done + (shown = current->bytesRead()));
    namer.add(process, event);
  });
  const importing::Receiver receiver{
      [&](trace::Process process) { return merger.admit(std::move(process)); }, visit,
      [&](uint64_t bytes) { showProgress(done + bytes); }};
  for (const std::string& path : paths) {
    if (const importing::Importer importer = importing::importerFor(path)) {
      merger.beginFile();
      std::ranges::move(importer(path, receiver), std::back_inserter(problems));
    } else {
      const auto file = openTrace(path);
      trace::Reader reader(file.get(), path);
      current = &reader;
      std::ranges::move(merger.read(reader), std::back_inserter(problems));
    }
    done += sizeOf(path);
  }
  if (repeatedProcesses != nullptr) *repeatedProcesses = merger.repeatedProcesses();
  return problems;
}

std::vector<trace::ReadProblem> readTraces(const std::vector<std::string>& paths,
                                           const trace::EventVisitor& visit) {
  std::optional<ProgressBar> progress(std::in_place, paths);
  size_t repeated = 0;
  auto problems = readTracesQuietly(
      paths, visit, [&](uint64_t bytes) { progress->show(bytes); }, &repeated);
  progress.reset();
  if (repeated > 0) {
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
    if (importing::importerFor(path) == nullptr) {
      origin = std::min(origin, trace::Reader(openTrace(path).get(), path).next()->start);
    } else {
      readTraces({path}, [&](const trace::Process& /*process*/, const trace::Event& event) {
        origin = std::min(origin, event.start);
      });
    }
  }
  return origin != UINT64_MAX ? origin : 0;
}

}  // namespace tracecup::cli
