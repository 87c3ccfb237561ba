// Eight threads launch kernels in graphs and on streams, and take turns to switch tracing.
#include <chrono>

#include "hazards.h"

namespace {

// Lets a launch know whether it is traced. One that races with a switch may go either way.
class TracingSwitch {
 public:
  enum State { kOff, kOn, kChanging };

  void run(const std::function<void(State)>& launch) {
    ++certainLaunches_;
    const State state = state_;
    if (state != kChanging) launch(state);
    --certainLaunches_;
    if (state != kChanging) return;
    launch(kChanging);
    const std::lock_guard waitForChange(changing_);
  }

  void set(bool on) {
    const std::lock_guard lock(changing_);
    state_ = kChanging;
    while (certainLaunches_ != 0) std::this_thread::yield();
    EXPECT_OK(on ? cuptiActivityEnable(kKernels) : cuptiActivityDisable(kKernels));
    state_ = on ? kOn : kOff;
  }

 private:
  std::mutex changing_;
  std::atomic<State> state_ = kOff;
  std::atomic<int> certainLaunches_ = 0;
};

// One thread's work. Its kernels have a block size of their own, and the racing ones the next.
struct Lane {
  Lane(const support::Workspace& gpu, unsigned ownBlock, size_t nodes)
      : counter(gpu),
        block(ownBlock),
        graphs{counter.graph(nodes, block), counter.graph(nodes, block + 1)} {}

  Counter counter;
  unsigned block;
  std::array<CUgraphExec, 2> graphs;
  std::array<uint64_t, 3> launched{};  // By the state of the switch.
};

class Soak {
 public:
  static constexpr size_t kThreads = 8;
  static constexpr size_t kStages = 10;

  Soak() {
    // The record of a graph that is timed as a whole has a block of 1.
    for (unsigned thread = 0; thread < kThreads; ++thread)
      lanes_.emplace_back(gpu_, 2 + 2 * thread, nodes_);
    Sink::start({});
  }

  void runStage() {
    onThreads(kThreads, [&](size_t thread) {
      Lane& lane = lanes_[thread];
      ASSERT_OK(cuCtxSetCurrent(gpu_.context));
      for (uint64_t round = 1; round <= roundsInStage_; ++round) {
        runRound(lane);
        if (round % kRoundsQueued != 0) continue;
        ASSERT_OK(cuStreamSynchronize(lane.counter.stream));
      }
    });
    ASSERT_OK(cuCtxSynchronize());
    ASSERT_OK(cuptiActivityFlushAll(0));
  }

  void settleAccounts() {
    const uint64_t each = kStages * roundsInStage_ * (nodes_ + kOnStream);
    uint64_t owed = 0;
    uint64_t missing = 0;
    uint64_t perhapsMissing = 0;
    for (const Lane& lane : lanes_) {
      EXPECT_EQ(lane.counter.value(), each);
      const auto [untraced, traced, racing] = lane.launched;
      ASSERT_LE(delivered_[lane.block], traced);
      ASSERT_LE(delivered_[lane.block + 1], racing);
      owed += traced;
      missing += traced - delivered_[lane.block];
      perhapsMissing += racing - delivered_[lane.block + 1];
    }
    const uint64_t dropped = droppedRecords();
    std::printf(
        "%zu kernels, %zu switches; %zu records owed, %zu missing, %zu counted as dropped\n",
        kThreads * each, 2 * rounds_ / roundsInCycle_, owed, missing, dropped);
    EXPECT_GT(owed, kThreads * each / 20);
    EXPECT_LE(missing, dropped);
    EXPECT_LE(dropped, missing + perhapsMissing);
    EXPECT_EQ(delivered_[1], 0);
    EXPECT_EQ(untimed_, 0);
  }

 private:
  static constexpr uint64_t kOnStream = 10;
  static constexpr uint64_t kRoundsQueued = 4;

  void runRound(Lane& lane) {
    const uint64_t place = rounds_++ % roundsInCycle_;
    if (place == 0 || place == roundsInCycle_ / 3) tracing_.set(place == 0);
    tracing_.run([&](TracingSwitch::State state) {
      const unsigned racing = state == TracingSwitch::kChanging ? 1 : 0;
      for (uint64_t i = 0; i < kOnStream; ++i) ASSERT_OK(lane.counter.add(lane.block + racing));
      ASSERT_OK(cuGraphLaunch(lane.graphs.at(racing), lane.counter.stream));
      lane.launched.at(state) += kOnStream + nodes_;
    });
  }

  void count(const Kernel& kernel) {
    ++delivered_.at(kernel.blockX);
    if (!isTimed(kernel)) ++untimed_;
  }

  const uint64_t nodes_ = sizeFor(40, 490);
  const uint64_t roundsInStage_ = sizeFor(60, 750);
  // Each profile builds its graphs anew, which takes a GPU's driver 0.2 s.
  const uint64_t roundsInCycle_ = sizeFor(120, 1200);
  support::Workspace gpu_;
  std::vector<Lane> lanes_;
  TracingSwitch tracing_;
  std::atomic<uint64_t> rounds_ = 0;
  std::array<std::atomic<uint64_t>, 2 + 2 * kThreads> delivered_{};
  std::atomic<uint64_t> untimed_ = 0;
  Sink sink_{[this](const CUpti_Activity& record) { count(as<Kernel>(record)); }};
};

TEST(AnyDriver, ASoakLosesNoRecordAndNoMemory) {
  constexpr size_t kWarmUpStages = 4;
  using Memory = std::array<int64_t, 3>;
  const auto began = std::chrono::steady_clock::now();
  Soak soak;
  Memory warm{};
  Memory now{};
  for (size_t stage = 1; stage <= Soak::kStages; ++stage) {
    soak.runStage();
    now = {heapBytes(), residentBytes(), usedDeviceBytes()};
    if (stage == kWarmUpStages) warm = now;
    const std::chrono::duration<double> passed = std::chrono::steady_clock::now() - began;
    std::printf("%5.1f s: heap %ld KiB, resident %ld KiB, device %ld KiB\n", passed.count(),
                now[0] / 1024, now[1] / 1024, now[2] / 1024);
    std::fflush(stdout);
  }
  soak.settleAccounts();
  // On a GPU, each is less than what a leak of 8 bytes for each record would come to.
  EXPECT_LT(now[0] - warm[0], 16 * kMebibyte);
  EXPECT_LT(now[2] - warm[2], 8 * kMebibyte);
  if (isSimulated()) return;  // A sanitizer keeps freed memory resident.
  EXPECT_LT(now[1] - warm[1], 48 * kMebibyte);
}

}  // namespace
