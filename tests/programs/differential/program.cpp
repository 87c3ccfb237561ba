#include "programs/differential/program.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <random>
#include <utility>

#include "programs/differential/text.h"

namespace tracecup::differential {
namespace {

class Generator {
 public:
  Generator(uint32_t seed, const Device& device, bool isForGraph)
      : random_(seed), device_(device), isForGraph_(isForGraph) {
    program_.seed = seed;
  }

  Program make() {
    const size_t count = chooseShape();
    const std::vector<Kind> kinds = chooseKinds();
    if (program_.pace == Pace::kQueued) append({.kind = Kind::kGate});
    // Two meetings could each hold SMs that the other needs, unless both are small.
    const bool splits = chance(20);
    size_t meetings = streams() > 1 && chance(50) ? (splits ? 1 : between(1, 2)) : 0;
    for (size_t i = 0; i < count; ++i) {
      if (between(1, count - i) <= meetings) {
        --meetings;
        splits ? addSplit() : addMeeting();
      } else {
        addOperation(kinds[between(0, kinds.size() - 1)]);
      }
    }
    return program_;
  }

 private:
  // The standard's distributions differ between libraries, and a seed must mean one program.
  uint32_t between(size_t low, size_t high) { return low + random_() % (high - low + 1); }
  bool chance(uint32_t percent) { return between(0, 99) < percent; }
  uint64_t logarithmic(double low, double high) {
    return std::llround(low * std::pow(high / low, between(0, 1000) / 1000.0));
  }

  size_t streams() const { return program_.urgent.size(); }

  // Returns how many operations to make.
  size_t chooseShape() {
    program_.pace = chance(45) ? Pace::kQueued : (chance(70) ? Pace::kPaced : Pace::kRushed);
    if (isForGraph_ && program_.pace == Pace::kPaced) program_.pace = Pace::kQueued;
    program_.startsCold = chance(30);
    program_.usesTimingEvents = chance(15);
    // A long rush would measure the cost of a call, which has benchmarks of its own.
    const bool isShort = program_.pace == Pace::kRushed;
    const size_t count =
        isShort || isForGraph_ ? between(1, 6) : between(1, chance(50) ? 8 : kMostStreams);
    const bool hasPriorities = chance(35);
    for (size_t i = 0; i < count; ++i) program_.urgent.push_back(hasPriorities && chance(30));
    last_.resize(count);
    waitPercent_ = chance(60) ? between(5, 35) : 0;
    return isShort ? between(4, 12) : std::min<size_t>(between(8, 20) + 2 * count, 70);
  }

  // Each program has only some kinds, so that one kind's faults do not hide another's.
  std::vector<Kind> chooseKinds() {
    std::vector<Kind> kinds(5, Kind::kPlain);
    const auto sometimes = [&](uint32_t percent, std::initializer_list<Kind> more) {
      if (chance(percent)) kinds.insert(kinds.end(), more);
    };
    sometimes(35, {Kind::kUpload, Kind::kDownload});
    sometimes(35, {Kind::kDeviceCopy, Kind::kMemset});
    for (const Kind kind : {Kind::kFillThreads, Kind::kFillRegisters, Kind::kFillShared})
      sometimes(20, {kind});
    if (device_.hasHopperLaunches) {
      sometimes(30, {Kind::kCluster, Kind::kCluster});
      sometimes(30, {Kind::kDependent, Kind::kDependent, Kind::kDependent});
    }
    return kinds;
  }

  void append(Operation operation) {
    std::vector<Operation>& all = program_.operations;
    operation.previous = std::exchange(last_[operation.stream], all.size());
    if (program_.pace == Pace::kQueued && !operation.previous && !all.empty())
      operation.awaited = 0;
    if (operation.awaited) all[*operation.awaited].isAwaited = true;
    if (program_.pace == Pace::kPaced && !all.empty())
      operation.due = all.back().due + logarithmic(12'000, 50'000);
    all.push_back(operation);
  }

  void addOperation(Kind kind) {
    Operation operation{.kind = kind, .stream = between(0, streams() - 1)};
    if (isKernel(kind)) {
      shapeKernel(operation);
    } else {
      operation.bytes = logarithmic(256, 8 << 20) / 4 * 4;
    }
    if (kind == Kind::kDependent) {
      givePrimary(operation);
    } else if (!program_.operations.empty() && chance(waitPercent_)) {
      chooseAwaited(operation);
    }
    append(operation);
  }

  void shapeKernel(Operation& kernel) {
    kernel.nanoseconds = logarithmic(2'000, 300'000);
    const uint32_t waves = between(1, 2);
    if (kernel.kind == Kind::kFillThreads) {
      kernel.threads = 512;
      kernel.blocks = waves * device_.sms * (device_.threadsPerSm / kernel.threads);
    } else if (kernel.kind == Kind::kFillRegisters) {
      kernel.threads = kHeavyThreads;
      kernel.blocks = waves * device_.sms * device_.heavyBlocksPerSm;
    } else if (kernel.kind == Kind::kFillShared) {
      kernel.threads = 128;
      kernel.sharedBytes = device_.sharedBytesPerBlock;
      kernel.blocks = waves * device_.sms;
    } else {
      kernel.clusterSize = kernel.kind == Kind::kCluster ? 1U << between(1, 3) : 1;
      kernel.blocks = kernel.clusterSize * logarithmic(1, 64.0 / kernel.clusterSize);
      kernel.threads = 32U << between(0, 3);
      kernel.sharedBytes = chance(25) ? between(1, 16) << 10U : 0;
    }
  }

  // One that waited behind a meeting could hold an SM that the meeting needs.
  void givePrimary(Operation& dependent) {
    std::vector<Operation>& all = program_.operations;
    if (!all.empty() && chance(60)) dependent.stream = all.back().stream;
    const std::optional<size_t> last = last_[dependent.stream];
    if (last && (all[*last].kind >= Kind::kPlain && all[*last].kind <= Kind::kFillShared)) {
      all[*last].triggers = chance(85);
    } else {
      dependent.kind = Kind::kPlain;
    }
  }

  // An event between the kernels of a meeting could block a queue that the later ones need.
  void chooseAwaited(Operation& operation) {
    const size_t count = program_.operations.size();
    const size_t index = count - between(1, std::min<size_t>(count, 10));
    const Operation& other = program_.operations[index];
    if (other.stream != operation.stream && !meets(other.kind)) operation.awaited = index;
  }

  // Its kernels are submitted together, so that in a shared queue only older work is in their way.
  void addMeeting() {
    const uint32_t members = between(2, streams());
    const size_t first = between(0, streams() - 1);
    const size_t meeting = program_.operations.size();
    for (size_t i = 0; i < members; ++i) {
      append({.kind = Kind::kMeet,
              .stream = (first + i) % streams(),
              .nanoseconds = logarithmic(2'000, 50'000),
              .meeting = meeting,
              .quorum = members});
    }
  }

  void addSplit() {
    const uint32_t share = between(device_.sms / 4, device_.sms / 2);
    size_t stream = between(0, streams() - 1);
    const size_t meeting = program_.operations.size();
    for (const uint32_t blocks : {share, device_.sms - share}) {
      append({.kind = Kind::kSplit,
              .stream = stream++ % streams(),
              .blocks = blocks,
              .threads = 384,
              .sharedBytes = device_.sharedBytesPerBlock / 8 * 7,
              .nanoseconds = logarithmic(2'000, 100'000),
              .meeting = meeting,
              .quorum = device_.sms});
    }
  }

  std::mt19937 random_;
  Device device_;
  bool isForGraph_;
  Program program_;
  std::vector<std::optional<size_t>> last_;
  uint32_t waitPercent_ = 0;
};

}  // namespace

Program generate(uint32_t seed, const Device& device, bool isForGraph) {
  return Generator(seed, device, isForGraph).make();
}

const char* nameOf(Kind kind) {
  constexpr std::array kNames{"gate",     "plain",     "cluster", "dependent", "fill-thr",
                              "fill-reg", "fill-smem", "meet",    "split",     "upload",
                              "download", "dev-copy",  "memset"};
  return kNames.at(static_cast<size_t>(kind));
}

std::string describe(const Program& program) {
  constexpr std::array kPaces{"queued", "paced", "rushed"};
  const auto has = [&](auto test) {
    return std::ranges::any_of(program.operations, test, &Operation::kind);
  };
  std::string features;
  if (has(fills)) features += 'F';
  if (has([](Kind kind) { return kind == Kind::kMeet; })) features += 'M';
  if (has([](Kind kind) { return kind == Kind::kSplit; })) features += 'S';
  if (has([](Kind kind) { return kind == Kind::kDependent; })) features += 'D';
  if (has([](Kind kind) { return !isKernel(kind); })) features += 'C';
  if (std::ranges::count(program.urgent, true) != 0) features += 'P';
  if (program.usesTimingEvents) features += 'T';
  if (const std::optional<GraphPlan>& graph = program.graph) {
    constexpr std::array kFrames{"", " memory", " if"};
    constexpr std::array kUpdates{"", " update", " set"};
    constexpr std::array kTraced{" early", " edited", " fresh"};
    features += kFrames.at(static_cast<size_t>(graph->frame));
    features += kUpdates.at(static_cast<size_t>(graph->update));
    features += kTraced.at(static_cast<size_t>(graph->traced));
    for (const Range& child : graph->children)
      features += text(" %zu-%zu", child.begin, child.end - 1);
  }
  return text("seed %u %s %zus [%s]", program.seed, kPaces.at(static_cast<size_t>(program.pace)),
              program.urgent.size(), features.c_str());
}

std::string describe(const Operation& operation) {
  const char* name = nameOf(operation.kind);
  if (!isKernel(operation.kind)) return text("%s %zuB", name, operation.bytes);
  const uint32_t shared = operation.sharedBytes >> 10U;
  return text("%s %ux%u", name, operation.blocks, operation.threads) +
         (shared != 0 ? text("+%uK", shared) : "");
}

}  // namespace tracecup::differential
