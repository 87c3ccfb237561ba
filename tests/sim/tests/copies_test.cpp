// The staging of pageable memory, and the copy engine.
#include "sim/tests/gpu.h"

namespace simulation {
namespace {

using SimulatedCopies = Gpu;

constexpr int64_t kStaging = support::Workspace::kBytes / 10;
constexpr int64_t kTransfer = support::Workspace::kBytes / 50;

TEST_F(SimulatedCopies, APageableUploadIsStagedBeforeItsTransfer) {
  const int64_t began = now();
  check(cuMemcpyHtoDAsync(device, pageable.data(), kBytes, stream));
  EXPECT_GE(last().start, began + kStaging);
  EXPECT_NEAR(last().end - last().start, kTransfer, 2 * kMicrosecond);
}

TEST_F(SimulatedCopies, APageableUploadThatFitsTheBufferDoesNotWaitForItsStream) {
  const int64_t end = run(50 * kWhile, stream).end;
  check(cuMemcpyHtoDAsync(device, pageable.data(), kBytes, stream));
  EXPECT_LT(now(), end);
}

TEST_F(SimulatedCopies, APageableDownloadIsStagedAfterItsTransfer) {
  run(20 * kMillisecond, stream);
  check(cuMemcpyDtoHAsync(pageable.data(), device, kBytes, stream));
  const int64_t returned = now();
  EXPECT_GE(returned, last().end + kStaging);
  EXPECT_NEAR(last().end - last().start, kTransfer, 2 * kMicrosecond);
}

TEST_F(SimulatedCopies, ALargePageableUploadGoesAtTheHostsPace) {
  const std::vector<char> large(8 * kBytes);
  CUdeviceptr to = 0;
  check(cuMemAlloc(&to, large.size()));
  run(20 * kMillisecond, stream);
  check(cuMemcpyHtoDAsync(to, large.data(), large.size(), stream));
  const int64_t returned = now();
  EXPECT_GE(last().end - last().start, 7 * kStaging);
  EXPECT_GE(returned, last().start + 7 * kStaging);
}

TEST_F(SimulatedCopies, LargeUploadsThatAreDueTogetherTakeTurns) {
  run(kLong, stream);
  CUstream other = newStream();
  check(cuStreamWaitEvent(other, record(stream), 0));
  check(cuMemcpyHtoDAsync(device, pinned, kBytes, stream));
  const int64_t end = last().end;
  check(cuMemcpyHtoDAsync(device, pinned, kBytes, other));
  EXPECT_EQ(last().start, end);
  check(cuMemcpyHtoDAsync(device, pinned, kBytes, newStream()));
  EXPECT_LT(last().start, now() + kWhile);
}

}  // namespace
}  // namespace simulation
