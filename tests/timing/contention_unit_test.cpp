#include "timing/polling/contention.h"

#include <gtest/gtest.h>

#include <deque>

#include "timing/h100.h"

namespace tracecup::timing {
namespace {

// Times are in microseconds.
class Contending : public testing::Test {
 protected:
  static Window at(Nanoseconds time) { return {time * kMicrosecond - 200, time * kMicrosecond}; }

  Operation& start(Nanoseconds time, const Work& work, StartSignal signal) {
    Operation& operation = operations_.emplace_back();
    operation.submitted = {
        .work = work, .load = kH100.loadOf(work.footprint), .signal = signal, .hasCompany = true};
    operation.seen.start = at(time);
    wasCrowded = contention_.noteHandover(operation, at(time));
    return operation;
  }

  Operation& start(Nanoseconds time, const Footprint& footprint,
                   StartSignal signal = StartSignal::kHandover) {
    return start(time, {.kind = WorkKind::kKernel, .footprint = footprint}, signal);
  }

  // Gives the time until which it may have been held.
  Nanoseconds end(Operation& operation, Nanoseconds time) {
    operation.seen.end = at(time);
    contention_.noteEnd(operation);
    return operation.seen.heldUntil / kMicrosecond;
  }

  bool wasCrowded = false;

 private:
  Contention contention_{kH100};
  std::deque<Operation> operations_;
};

TEST_F(Contending, KernelsThatLeaveRoomHoldNobody) {
  Operation& first = start(10, kLargeBlock);
  Operation& second = start(11, Footprint{132, 256, 32});
  EXPECT_FALSE(wasCrowded);
  EXPECT_EQ(end(second, 50), 0);
  EXPECT_EQ(end(first, 100), 0);
}

TEST_F(Contending, AKernelWithoutRoomIsHeldUntilTheCrowdEnds) {
  Operation& full = start(10, kAllThreads);
  Operation& waiting = start(20, kOneWarp);
  EXPECT_TRUE(wasCrowded);
  EXPECT_EQ(end(full, 100), 0);
  EXPECT_EQ(end(waiting, 110), 100);
  EXPECT_TRUE(waiting.seen.wasLikelyHeld);

  EXPECT_EQ(end(start(200, kOneWarp), 210), 0);
}

TEST_F(Contending, OneThatEndsWithinTheCrowdMayHaveWaitedAllTheTime) {
  start(10, kAllThreads);
  EXPECT_EQ(end(start(20, kOneWarp), 60), 60);
}

TEST_F(Contending, ACrowdThatComesLaterHoldsOnlyAKernelThatRacedWithIt) {
  Operation& early = start(10, kOneWarp);
  Operation& racing = start(19, kOneWarp);
  end(start(20, kAllThreads), 100);
  EXPECT_EQ(end(early, 110), 0);
  EXPECT_EQ(end(racing, 110), 100);
}

TEST_F(Contending, AStampShowsThatThereWasRoom) {
  start(10, kAllThreads);
  EXPECT_EQ(end(start(50, kOneWarp, StartSignal::kCloseStamp), 60), 0);
}

TEST_F(Contending, ACopyWaitsOnlyForCopiesInItsDirection) {
  Operation& first = start(10, Work{WorkKind::kUpload}, StartSignal::kNone);
  Operation& second = start(11, Work{WorkKind::kUpload}, StartSignal::kNone);
  Operation& download = start(12, Work{WorkKind::kDownload}, StartSignal::kNone);
  EXPECT_EQ(end(first, 100), 0);
  EXPECT_EQ(end(download, 150), 0);
  EXPECT_EQ(end(second, 200), 100);
}

}  // namespace
}  // namespace tracecup::timing
