// Runs situations with graphs for tests/gpu/graphs/graph_cases.py, which judges the lines of JSON.
#include <unistd.h>

#include <cstdio>
#include <span>

#include "programs/graphs/profile.h"
#include "programs/graphs/session.h"

namespace tracecup::graphs {
namespace {

constexpr const char* kUsage = "usage: graph_cases LIBCUPTI bare|loaded|traced|late SITUATION...";
constexpr unsigned kSecondsForASituation = 12;

void run(const std::string& library, const std::string& modeName, std::span<char*> names) {
  const std::map<std::string, Mode> modes{{"bare", Mode::kBare},
                                          {"loaded", Mode::kLoaded},
                                          {"traced", Mode::kTraced},
                                          {"late", Mode::kLate}};
  Situations situations;
  for (const auto add : {addAbilities, addKinds, addPressures, addSchedules}) add(situations);
  if (!modes.contains(modeName)) throw std::runtime_error(kUsage);
  for (const std::string name : names)
    if (!situations.contains(name)) throw std::runtime_error("no situation is named " + name);

  const Mode mode = modes.at(modeName);
  alarm(kSecondsForASituation);
  if (mode != Mode::kBare) loadProfiler(library);
  const bool isHopper = gpu().properties.major >= 9;
  for (const std::string name : names) {
    alarm(kSecondsForASituation);
    note("begin", name);
    note("is hopper", isHopper ? "yes" : "no");
    Session session(mode);
    situations.at(name)(session);
    check(cudaDeviceSynchronize());
    session.stop();
    note("end", name);
  }
}

}  // namespace
}  // namespace tracecup::graphs

int main(int argc, char** argv) try {
  if (argc < 4) throw std::runtime_error(tracecup::graphs::kUsage);
  tracecup::graphs::run(argv[1], argv[2], std::span(argv, argc).subspan(3));
  return 0;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 2;
}
