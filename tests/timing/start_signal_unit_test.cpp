#include "timing/estimation/start_signal.h"

#include <gtest/gtest.h>

namespace tracecup::timing {
namespace {

using enum StartSignal;

constexpr Work kKernel{.kind = WorkKind::kKernel};
constexpr Work kDependent{.kind = WorkKind::kKernel, .overlaps = true};

// An uncrowded H100, with some flags turned over.
Situation with(std::initializer_list<bool Situation::*> changes) {
  Situation situation{.isChained = true,
                      .takesAttributes = true,
                      .hasHandoverEvents = true,
                      .mayStamp = true,
                      .hasDependentLaunches = true,
                      .stampsKeepDependencies = true};
  for (const auto flag : changes) situation.*flag = !(situation.*flag);
  return situation;
}

constexpr auto kCrowded = &Situation::isCrowded;
constexpr auto kUnchained = &Situation::isChained;
constexpr auto kNoStamps = &Situation::mayStamp;
constexpr auto kNoAttributes = &Situation::takesAttributes;
constexpr auto kNoDependents = &Situation::hasDependentLaunches;
constexpr auto kClockIsDue = &Situation::gpuClockIsDue;
constexpr auto kFollowsKernel = &Situation::followsRunningKernel;

TEST(StartSignal, AKernelWithRoomGetsNothingThatRunsOnTheGpu) {
  EXPECT_EQ(chooseStartSignal(kKernel, with({})), kHandover);
  EXPECT_EQ(chooseStartSignal(kKernel, with({kUnchained, kFollowsKernel})), kHandover);
  EXPECT_EQ(chooseStartSignal(kKernel, with({&Situation::hasHandoverEvents})), kNone);
  EXPECT_EQ(chooseStartSignal(kKernel, with({kNoAttributes, kUnchained})), kMarker);
}

TEST(StartSignal, ACrowdedKernelGetsTheClosestStampThatIsPossible) {
  EXPECT_EQ(chooseStartSignal(kKernel, with({kCrowded})), kCloseStamp);
  EXPECT_EQ(chooseStartSignal(kKernel, with({kCrowded, kNoAttributes})), kStamp);
  EXPECT_EQ(chooseStartSignal(kKernel, with({kCrowded, kNoDependents})), kStamp);
  EXPECT_EQ(chooseStartSignal(kKernel, with({kCrowded, kNoStamps})), kHandover);
}

TEST(StartSignal, NoStampMayCostAKernelOfRaisedPriorityItsRoom) {
  constexpr auto kRaised = &Situation::hasRaisedPriority;
  EXPECT_EQ(chooseStartSignal(kKernel, with({kCrowded, kRaised})), kCloseStamp);
  EXPECT_EQ(chooseStartSignal(kKernel, with({kCrowded, kRaised, kNoDependents})), kHandover);
}

TEST(StartSignal, ADependentLaunchIsStampedOnlyWhereThatKeepsItsDependency) {
  EXPECT_EQ(chooseStartSignal(kDependent, with({})), kNone);
  EXPECT_EQ(chooseStartSignal(kDependent, with({kFollowsKernel})), kCloseStamp);
  EXPECT_EQ(chooseStartSignal(kDependent, with({kFollowsKernel, kNoStamps})), kNone);
  EXPECT_EQ(chooseStartSignal(kDependent,
                              with({kFollowsKernel, kCrowded, &Situation::stampsKeepDependencies})),
            kNone);
}

TEST(StartSignal, OnlyKernelsAndGraphsAreStampedForTheGpusClock) {
  EXPECT_EQ(chooseStartSignal(kKernel, with({kClockIsDue})), kCloseStamp);
  EXPECT_EQ(chooseStartSignal({.kind = WorkKind::kGraph}, with({kClockIsDue})), kStamp);
  EXPECT_EQ(chooseStartSignal({.kind = WorkKind::kGraph}, with({kCrowded})), kNone);
  for (const Work work :
       {Work{WorkKind::kFill}, Work{WorkKind::kInlineUpload}, Work{WorkKind::kDownload},
        Work{WorkKind::kKernel, Progress::kFinished}}) {
    EXPECT_EQ(chooseStartSignal(work, with({kCrowded, kClockIsDue})), kNone);
    EXPECT_EQ(chooseStartSignal(work, with({kCrowded, kClockIsDue, kUnchained})), kMarker);
  }
}

}  // namespace
}  // namespace tracecup::timing
