// Random programs on several streams, whose records must lie within their bounds of the truth.
#include <algorithm>
#include <random>
#include <sstream>

#include "cores.h"
#include "support/graphs.h"
#include "traced.h"

namespace simulation {
namespace {

// The parameter is the number of hardware queues.
class RandomStreams : public Traced, public testing::WithParamInterface<int> {
 protected:
  RandomStreams() {
    simSetConnections(GetParam());
    while (streams_.size() < 12) streams_.push_back(newStream());
    streams_[1] = stream;
    streams_[2] = nullptr;
    const support::Graph graph(*this);
    graph.spin(kBrief, {graph.spin(kBrief)});
    executable_ = graph.instantiate();
    Inbox::enable({CUPTI_ACTIVITY_KIND_GRAPH_TRACE});
    trace();
  }

  void submitProgram(unsigned seed) {
    random_.seed(seed);
    streamCount_ = 1 + below(streams_.size());
    // Some programs are queued whole before they start.
    if (below(2) == 0) {
      spinOn(streams_[0], kWait / 2, {.threads = 2});
      check(cuEventRecord(event_, streams_[0]));
      for (size_t i = 1; i < streamCount_; ++i) check(cuStreamWaitEvent(streams_[i], event_, 0));
    }
    for (int i = 0; i < 30; ++i) submitStep(anyStream());
  }

 private:
  size_t below(size_t limit) { return random_() % limit; }
  CUstream anyStream() { return streams_[below(streamCount_)]; }

  void submitStep(CUstream on) {
    const auto span = static_cast<int64_t>(2 * kMicrosecond << below(7));
    const size_t bytes = size_t{64} << below(13);
    switch (below(16)) {
      case 0:
        return spinOn(on, span, kFull);
      case 1:
        return check(launch(kernel("shared_memory_spin"), on, {0, span}, {.blocks = 3 * 132}));
      case 2:
        return check(launch(kernel("overlapping"), on, {span, span / 2}, {.isProgrammatic = true}));
      case 3:
        return check(cuMemsetD8Async(device, 0, bytes, on));
      case 4:
        return check(cuMemcpyHtoDAsync(device, pinned, bytes, on));
      case 5:
        return check(cuMemcpyDtoHAsync(pinned, device, bytes, on));
      case 6:
        return check(cuGraphLaunch(executable_, on));
      case 7:
        check(cuEventRecord(event_, anyStream()));
        return check(cuStreamWaitEvent(on, event_, 0));
      case 8:
        return check(below(2) == 0 ? cuStreamSynchronize(on)
                                   : cuLaunchHostFunc(
                                         on, [](void* /*data*/) {}, nullptr));
      default:
        // Kernels of one shape may or may not take equally long.
        return spinOn(on, span, {.threads = below(2) == 0 ? 1 : static_cast<unsigned>(span / 200)});
    }
  }

  std::mt19937 random_;  // NOLINT(cert-msc*): each program has its seed.
  std::vector<CUstream> streams_;
  size_t streamCount_ = 1;
  CUevent event_ = newEvent();
  CUgraphExec executable_ = nullptr;
};

TEST_P(RandomStreams, RecordsLieWithinTheirBounds) {
  const char* wanted = secure_getenv("RANDOM_PROGRAMS");
  const unsigned programs = wanted != nullptr ? std::stoi(wanted) : 100;
  // Wide bounds prove little, so a starved poller gets more programs.
  constexpr size_t kLeastMeasured = 200;
  const int64_t deadline = deadlineFromNow();
  size_t records = 0;
  size_t measured = 0;
  size_t misses = 0;
  std::ostringstream missed;
  for (unsigned seed = 0; seed < programs || (measured < kLeastMeasured && now() < deadline);
       ++seed) {
    submitProgram(seed);
    keepPollerApart();
    size_t ownMisses = 0;
    for (const Timed& timed : takeRound()) {
      ++records;
      measured += timed.isClose() ? 1 : 0;
      if (timed.isWithinBound()) continue;
      // One interruption of the simulation can spoil all that follows in a program.
      misses += ++ownMisses <= 2 ? 1 : 0;
      missed << "seed " << seed << ": " << timed << "\n";
    }
  }
  std::printf("%s%zu records, %zu measured\n", missed.str().c_str(), records, measured);
  EXPECT_GE(measured, kLeastMeasured);
  EXPECT_LE(misses, records / 100);
}

INSTANTIATE_TEST_SUITE_P(Connections, RandomStreams, testing::Values(1, 8, 32),
                         testing::PrintToStringParamName());

}  // namespace
}  // namespace simulation
