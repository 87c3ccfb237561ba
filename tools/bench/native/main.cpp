// Takes one measure of one libcupti. tools/bench/compare.py runs it on each library in turn.
#include <cstdio>
#include <map>

#include "bench/native/harness.h"

int main(int argc, char** argv) try {
  using namespace tracecup::bench;
  const std::map<std::string, void (*)(const std::string&)> measures{
      {"calls", measureCalls},
      {"checkpoint", measureCheckpoint},
      {"copies", measureCopies},
      {"durations", measureDurations},
      {"footprint", measureFootprint},
      {"graph_copies", measureGraphCopies},
      {"graph_dormant", measureGraphDormant},
      {"graph_memory", measureGraphMemory},
      {"graph_start", measureGraphStart},
      {"graphs", measureGraphs},
      {"launches", measureLaunches},
      {"ring", measureRing},
      {"weak", measureWeakCases}};
  if (argc != 3 || !measures.contains(argv[1]))
    throw std::runtime_error("give a measure and a libcupti, or run tools/dev bench");
  measures.at(argv[1])(argv[2]);
  return 0;
} catch (const std::exception& error) {
  std::fprintf(stderr, "tracecup_bench: %s\n", error.what());
  return 1;
}
