// Runs seeded random programs with and without tracing. It compares their schedules, and holds the
// records against the kernels' own times.
#include <unistd.h>

#include <csignal>
#include <cstdlib>
#include <map>
#include <memory>

#include "programs/differential/graph_plan.h"
#include "programs/differential/graph_runner.h"
#include "programs/differential/report.h"
#include "programs/graphs/profile.h"

namespace tracecup::differential {
namespace {

constexpr const char* kUsage =
    "usage: differential LIBCUPTI [NAME=NUMBER]...\n"
    "  first=0 count=167  The seeds. With count=1, every operation is shown\n"
    "  connections=8      CUDA_DEVICE_MAX_CONNECTIONS\n"
    "  graphs=0           With 1, each program is a graph\n"
    "  turns=5            Untraced and traced runs of each program\n"
    "  worst=12           Offenders shown of each sort\n"
    "  seconds=20         After this it starts no more programs, and fails\n"
    "A program is shown with its pace, its streams, and a letter if it has kernels that Fill the\n"
    "SMs, Meet, Split the SMs or are Dependent, or Copies, Priorities or Timing events.\n"
    "A graph may be between memory nodes or the body of an if, and get its kernels by an update\n"
    "or by having each node set. It is made early, edited while tracing, or made fresh then.\n"
    "The ranges are its child graphs.\n"
    "Times are in microseconds, as start+length.";
constexpr size_t kBatch = 12;
constexpr unsigned kGraceSeconds = 10;

using Options = std::map<std::string, size_t>;

Options parse(std::span<char*> words) {
  Options options{{"first", 0},  {"count", 167},  {"connections", 8}, {"turns", 5},
                  {"worst", 12}, {"seconds", 20}, {"graphs", 0}};
  for (const std::string word : words) {
    const size_t equals = word.find('=');
    const auto option = options.find(word.substr(0, equals));
    if (equals == std::string::npos || option == options.end()) throw std::runtime_error(kUsage);
    option->second = std::stoul(word.substr(equals + 1));
  }
  if (options.at("turns") == 0) throw std::runtime_error(kUsage);
  return options;
}

void giveUp(int /*signal*/) {
  constexpr std::string_view kMessage = "HUNG in the batch after the last seed shown\n";
  _exit(write(STDOUT_FILENO, kMessage.data(), kMessage.size()) < 0 ? 3 : 2);
}

bool compare(const std::string& library, const Options& options) {
  const std::string connections = std::to_string(options.at("connections"));
  setenv("CUDA_DEVICE_MAX_CONNECTIONS", connections.c_str(), 1);  // NOLINT(concurrency-mt-unsafe)
  std::signal(SIGALRM, giveUp);
  alarm(options.at("seconds") + kGraceSeconds);
  graphs::loadProfiler(library);
  const bool makesGraphs = options.at("graphs") != 0;
  const auto runner = makesGraphs ? std::make_unique<GraphRunner>() : std::make_unique<Runner>();

  std::vector<Trial> trials;
  for (size_t i = 0; i < options.at("count"); ++i) {
    const uint32_t seed = options.at("first") + i;
    const Device& device = runner->device();
    trials.push_back({makesGraphs ? generateGraph(seed, device) : generate(seed, device)});
  }
  std::printf("%s connections, seeds to", connections.c_str());
  size_t done = 0;
  double seconds = 0;
  while (done < trials.size() && seconds < static_cast<double>(options.at("seconds"))) {
    const auto batch = std::span(trials).subspan(done, std::min(kBatch, trials.size() - done));
    seconds += bench::nanosecondsOf([&] { runBatch(*runner, batch, options.at("turns")); }) / 1e9;
    done += batch.size();
    std::printf(" %u", batch.back().program.seed);
  }
  std::printf(" in %.1f s%s\n", seconds, done < trials.size() ? ": OUT OF TIME" : "");
  if (done == 1) printTimeline(trials[0]);
  if (makesGraphs) printGraphReport(std::span(trials).first(done));
  return printReport(std::span(trials).first(done), options.at("worst")) && done == trials.size();
}

}  // namespace
}  // namespace tracecup::differential

int main(int argc, char** argv) try {
  using namespace tracecup::differential;
  std::setvbuf(stdout, nullptr, _IONBF, 0);
  if (argc < 2) throw std::runtime_error(kUsage);
  return compare(argv[1], parse(std::span(argv, argc).subspan(2))) ? 0 : 1;
} catch (const std::exception& error) {
  std::fprintf(stderr, "\n%s\n", error.what());
  return 2;
}
