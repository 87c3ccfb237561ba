#include <gtest/gtest.h>

#include "timing/h100.h"

namespace tracecup::timing {
namespace {

Room roomBeside(const Footprint& running, const Footprint& kernel) {
  return kH100.roomBeside(kH100.loadOf(running), kernel);
}

TEST(Occupancy, TheScarcestResourceLimitsAWave) {
  const auto blocksPerSm = [](uint32_t threads, uint32_t registers, uint32_t sharedBytes) {
    const Load load = kH100.loadOf({UINT64_MAX, threads, registers, sharedBytes});
    EXPECT_EQ(load.shares, 132 * Load::kShares);
    return load.blocks / 132;
  };
  EXPECT_EQ(blocksPerSm(1, 16, 0), 32);
  EXPECT_EQ(blocksPerSm(1024, 16, 0), 2);
  EXPECT_EQ(blocksPerSm(65, 16, 0), 21);        // Three whole warps.
  EXPECT_EQ(blocksPerSm(256, 65, 0), 3);        // 72 registers.
  EXPECT_EQ(blocksPerSm(32, 16, 57 << 10), 3);  // Four, but for what the driver reserves.
}

TEST(Occupancy, AKernelThatCannotRunOrIsUnknownDividesNothingByZero) {
  EXPECT_EQ(kH100.loadOf({}), Load{});
  EXPECT_EQ(kH100.loadOf({1, UINT32_MAX, 255, UINT32_MAX}), (Load{1, Load::kShares}));
  EXPECT_EQ(roomBeside(kAllThreads, {}), Room::kCertain);
}

TEST(Occupancy, ThereIsRoomWhileAnSmIsEmptyOrHalfOfAllAre) {
  EXPECT_EQ(roomBeside({131, 1024, 64}, kAllThreads), Room::kCertain);
  EXPECT_EQ(roomBeside({132, 1024, 16}, kLargeBlock), Room::kCertain);
  EXPECT_EQ(roomBeside({150, 1024, 16}, kLargeBlock), Room::kUncertain);
}

TEST(Occupancy, AnyResourceCanLeaveNoRoom) {
  EXPECT_EQ(roomBeside(kAllThreads, kOneWarp), Room::kUnlikely);
  EXPECT_EQ(roomBeside({132, 512, 128}, kOneWarp), Room::kUnlikely);
  EXPECT_EQ(roomBeside({132, 32, 16, 200 << 10}, {1, 32, 16, 100 << 10}), Room::kUnlikely);
  EXPECT_EQ(roomBeside({32 * 132, 32, 16}, kOneWarp), Room::kUnlikely);
}

TEST(Occupancy, SharedMemoryAndClustersCanBeKeptOutByLittle) {
  EXPECT_EQ(roomBeside({132, 32, 16}, {1, 512, 16, 1024}), Room::kUncertain);
  // Each block reserves a little, which adds up for small ones.
  EXPECT_EQ(roomBeside({132, 32, 16}, kOneWarp), Room::kUncertain);
  EXPECT_EQ(roomBeside({20, 1024, 64}, {8, 1024, 64, 0, 8}), Room::kUncertain);
  EXPECT_EQ(roomBeside({16, 1024, 64}, {8, 1024, 64, 0, 8}), Room::kCertain);
}

}  // namespace
}  // namespace tracecup::timing
