// Random programs under a client that does random things. RC_PARAMS chooses other seeds and sizes,
// and with it a failure is shrunk, which can take minutes.
#include <rapidcheck.h>

#include <bit>

#include "random_program.h"

namespace {

using random_program::Counts;
using random_program::Machine;
using random_program::Operation;

// What the client does, and then the operations that the program's threads do.
using Step = std::pair<uint8_t, std::vector<std::array<uint8_t, 5>>>;

constexpr std::array kCountedKinds{kKernels, CUPTI_ACTIVITY_KIND_MEMCPY, CUPTI_ACTIVITY_KIND_MEMSET,
                                   CUPTI_ACTIVITY_KIND_DRIVER};

std::vector<Operation> operationsOf(const Step& step) {
  std::vector<Operation> operations;
  operations.reserve(step.second.size());
  for (const auto& numbers : step.second) operations.push_back(std::bit_cast<Operation>(numbers));
  return operations;
}

uint64_t sumOf(const Counts& counts) {
  uint64_t sum = 0;
  for (const auto& [kind, count] : counts) sum += count;
  return sum;
}

class FickleClient {
 public:
  FickleClient() {
    inbox_.emplace();
    for (const CUpti_ActivityKind kind : kCountedKinds) setKind(kind, true);
  }

  void act(uint8_t choice) {
    const CUpti_ActivityKind kind = kCountedKinds.at(choice / 8 % kCountedKinds.size());
    constexpr std::array<size_t, 4> kBufferSizes{0, 100, 1000, 100'000};
    switch (choice % 8) {
      case 0:
      case 1:
        return setKind(kind, !isEnabled_[kind]);
      case 2:
        inbox_->bufferSize = kBufferSizes.at(choice / 8 % kBufferSizes.size());
        mayDrop_ |= inbox_->bufferSize < sizeof(Kernel);
        return;
      case 3:
        return startAgain();
      default:
        return;
    }
  }

  void expect(const Counts& done) {
    for (const auto& [kind, count] : done) produced_[kind] += isEnabled_[kind] ? count : 0;
  }

  void disableCalls() { setKind(CUPTI_ACTIVITY_KIND_DRIVER, false); }

  void settle() {
    endProfile();
    RC_ASSERT(sumOf(delivered_) + dropped_ == sumOf(produced_));
    for (const CUpti_ActivityKind kind : kCountedKinds)
      RC_ASSERT(delivered_[kind] <= produced_[kind]);
    RC_ASSERT(mayDrop_ || dropped_ == 0);
    RC_CLASSIFY(dropped_ != 0, "some records were dropped");
  }

 private:
  void setKind(CUpti_ActivityKind kind, bool enabled) {
    RC_ASSERT((enabled ? cuptiActivityEnable : cuptiActivityDisable)(kind) == CUPTI_SUCCESS);
    isEnabled_[kind] = enabled;
  }

  void startAgain() {
    endProfile();
    inbox_.emplace();
    for (const CUpti_ActivityKind kind : kCountedKinds) setKind(kind, isEnabled_[kind]);
  }

  void endProfile() {
    // Finalize forgets the count, so whatever may be dropped is flushed before it.
    if (mayDrop_) cuptiActivityFlushAll(CUPTI_ACTIVITY_FLAG_FLUSH_FORCED);
    dropped_ += droppedRecords();
    RC_ASSERT(cuptiFinalize() == CUPTI_SUCCESS);
    RC_ASSERT(inbox_->buffersOut() == 0);
    for (const auto& buffer : inbox_->buffers()) {
      for (const CUpti_Activity* record : buffer) ++delivered_[record->kind];
    }
    checkTimes();
  }

  void checkTimes() {
    std::map<uint32_t, uint64_t> callStarts;
    for (const Call& call : inbox_->delivered<Call>(CUPTI_ACTIVITY_KIND_DRIVER)) {
      RC_ASSERT(began_ <= call.start && call.start <= call.end);
      RC_ASSERT(callStarts.emplace(call.correlationId, call.start).second);
    }
    checkTimesOf<Kernel>(kKernels, callStarts);
    checkTimesOf<CUpti_ActivityMemcpy6>(CUPTI_ACTIVITY_KIND_MEMCPY, callStarts);
    checkTimesOf<CUpti_ActivityMemset4>(CUPTI_ACTIVITY_KIND_MEMSET, callStarts);
  }

  // Work starts after its call, and a graph's node after the one before it.
  template <typename Record>
  void checkTimesOf(CUpti_ActivityKind kind, const std::map<uint32_t, uint64_t>& callStarts) {
    std::map<uint32_t, uint64_t> earliest = callStarts;
    for (const Record& record : inbox_->delivered<Record>(kind)) {
      if (record.start + record.end == 0) {
        RC_ASSERT(diagnosticCount("had not finished at a forced flush") > forcedOut_);
        continue;
      }
      RC_ASSERT(began_ <= record.start && record.start < record.end);
      RC_ASSERT(earliest[record.correlationId] <= record.start);
      earliest[record.correlationId] = record.start;
    }
  }

  std::optional<Inbox> inbox_;
  std::map<CUpti_ActivityKind, bool> isEnabled_;
  Counts produced_;
  Counts delivered_;
  bool mayDrop_ = false;
  uint64_t dropped_ = 0;
  uint64_t began_ = timestamp();
  uint64_t forcedOut_ = diagnosticCount("had not finished at a forced flush");
};

void holdsFor(const std::vector<Step>& steps) {
  std::optional<Machine> machine(std::in_place);
  for (const Step& step : steps) machine->run(operationsOf(step));
  const auto untraced = machine->seen;

  machine.emplace();
  FickleClient client;
  for (const Step& step : steps) {
    client.act(step.first);
    client.expect(machine->run(operationsOf(step)));
  }
  RC_ASSERT(machine->seen == untraced);
  client.disableCalls();
  machine.reset();
  client.settle();
}

TEST(Simulated, RandomProgramsAreUnchangedAndFullyAccountedFor) {
  const char* chosen = secure_getenv("RC_PARAMS");
  const Setting seed("RC_PARAMS", chosen != nullptr ? chosen : "seed=1 max_success=60 noshrink=1");
  const auto number = rc::gen::resize(rc::kNominalSize, rc::gen::arbitrary<uint8_t>());
  const auto operation = rc::gen::container<std::array<uint8_t, 5>>(number);
  const auto step = rc::gen::pair(number, rc::gen::container<Step::second_type>(operation));
  const auto steps = rc::gen::scale(0.3, rc::gen::container<std::vector<Step>>(step));
  EXPECT_TRUE(rc::check([&] { holdsFor(*steps); }));
}

}  // namespace
