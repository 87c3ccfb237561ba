// Timing events and stamps change a program's schedule as they do on a GPU, and plain events do
// not.
#include "sim/tests/gpu.h"

namespace simulation {
namespace {

enum class Marker { kNothing, kPlainEvent, kTimingEvent, kStamp };

void PrintTo(Marker marker, std::ostream* out) {
  constexpr std::array kNames{"Nothing", "PlainEvent", "TimingEvent", "Stamp"};
  *out << kNames.at(static_cast<size_t>(marker));
}

class Markers : public Gpu, public testing::WithParamInterface<Marker> {
 protected:
  static bool isHarmful() {
    return GetParam() == Marker::kTimingEvent || GetParam() == Marker::kStamp;
  }

  void mark(CUstream on) const {
    if (GetParam() == Marker::kPlainEvent) record(on);
    if (GetParam() == Marker::kTimingEvent) record(on, CU_EVENT_DEFAULT);
    if (GetParam() == Marker::kStamp) stamp("tracecup_footprint_16", on);
  }

  // How many turns it takes to run one kernel on each of 32 streams.
  int64_t turnsOfAFan() const {
    const int64_t began = now();
    int64_t end = 0;
    for (int i = 0; i < 32; ++i) {
      CUstream own = newStream();
      end = run(kLong, own).end;
      mark(own);
    }
    return (end - began) / kLong;
  }
};

TEST_P(Markers, OnStreamsThatShareEightQueues) { EXPECT_EQ(turnsOfAFan(), isHarmful() ? 4 : 1); }

TEST_P(Markers, OnStreamsThatShareOneQueue) {
  simSetConnections(1);
  EXPECT_EQ(turnsOfAFan(), isHarmful() ? 32 : 1);
}

TEST_P(Markers, InTheLaunchQueue) {
  run(kLong, stream);
  for (int i = 0; i < 100; ++i) {
    run(1, stream);
    mark(stream);
  }
  EXPECT_EQ(simUnfinishedEntries(), isHarmful() ? 201 : 101);
}

TEST_P(Markers, OnABackloggedStream) {
  const int64_t end = run(kLong, stream).end;
  mark(stream);
  EXPECT_EQ(run(1, stream).start - end, sim::kStreamGap * (isHarmful() ? 2 : 1));
}

TEST_P(Markers, BetweenDependentLaunches) {
  check(launch(kernel("overlapping"), stream, {kLong, kLong / 2}));
  const int64_t end = last().end;
  mark(stream);
  EXPECT_EQ(run(1, stream, {.isProgrammatic = true}).start > end, isHarmful());
}

TEST_P(Markers, BeforeASmallUploadBesideALargeOne) {
  run(kLong, stream);
  check(cuMemcpyHtoDAsync(device, pinned, kBytes, stream));
  const int64_t end = last().end;
  CUstream other = newStream();
  mark(other);
  check(cuMemcpyHtoDAsync(device, pinned, 4096, other));
  EXPECT_EQ(last().start >= end, isHarmful());
}

INSTANTIATE_TEST_SUITE_P(Simulated, Markers,
                         testing::Values(Marker::kNothing, Marker::kPlainEvent,
                                         Marker::kTimingEvent, Marker::kStamp));

}  // namespace
}  // namespace simulation
