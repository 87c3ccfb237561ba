#include <algorithm>
#include <thread>

#include "support/fixture.h"
#include "tables/support.h"

namespace {

TEST(Core, ReportsVersionAndResultNames) {
  uint32_t version = 0;
  ASSERT_OK(cuptiGetVersion(&version));
  EXPECT_EQ(version, CUPTI_API_VERSION);
  for (const auto describe : {cuptiGetResultString, cuptiGetErrorMessage}) {
    const char* name = nullptr;
    ASSERT_OK(describe(CUPTI_ERROR_QUEUE_EMPTY, &name));
    EXPECT_STREQ(name, "CUPTI_ERROR_QUEUE_EMPTY");
    EXPECT_EQ(describe(static_cast<CUptiResult>(500), &name), CUPTI_ERROR_INVALID_PARAMETER);
    EXPECT_EQ(describe(CUPTI_SUCCESS, nullptr), CUPTI_ERROR_INVALID_PARAMETER);
  }
}

TEST(Core, LastErrorIsPerThreadAndResets) {
  EXPECT_EQ(cuptiGetVersion(nullptr), CUPTI_ERROR_INVALID_PARAMETER);
  std::thread([] { EXPECT_OK(cuptiGetLastError()); }).join();
  timestamp();
  EXPECT_EQ(cuptiGetLastError(), CUPTI_ERROR_INVALID_PARAMETER);
  EXPECT_OK(cuptiGetLastError());
}

TEST(Core, UnsupportedKindsAreRefusedWithOneDiagnostic) {
  for (int i = 0; i < 2; ++i) {
    EXPECT_EQ(cuptiActivityEnable(CUPTI_ACTIVITY_KIND_PC_SAMPLING), CUPTI_ERROR_NOT_SUPPORTED);
  }
  EXPECT_EQ(diagnosticCount("CUPTI_ACTIVITY_KIND_PC_SAMPLING is not supported"), 2);
  EXPECT_EQ(cuptiActivityEnable(CUPTI_ACTIVITY_KIND_COUNT), CUPTI_ERROR_NOT_COMPATIBLE);

  TracecupSupport support{};
  ASSERT_OK(tracecupGetSupport("cuptiSubscribe", &support));
  EXPECT_EQ(support, TRACECUP_SUPPORTED);
  ASSERT_OK(tracecupGetSupport("CUPTI_ACTIVITY_KIND_PC_SAMPLING", &support));
  EXPECT_EQ(support, TRACECUP_NOT_SUPPORTED);
  EXPECT_EQ(tracecupGetSupport("nothing", &support), CUPTI_ERROR_INVALID_PARAMETER);
}

TEST(Core, EveryKindIsEnabledOrRefusedAsTheTableSays) {
  int enabled = 0;
  for (int number = CUPTI_ACTIVITY_KIND_INVALID + 1; number < CUPTI_ACTIVITY_KIND_COUNT; ++number) {
    const auto kind = static_cast<CUpti_ActivityKind>(number);
    const CUptiResult result = cuptiActivityEnable(kind);
    EXPECT_TRUE(result == CUPTI_SUCCESS || result == CUPTI_ERROR_NOT_SUPPORTED) << number;
    EXPECT_EQ(cuptiActivityEnableAndDump(kind), result) << number;
    EXPECT_OK(cuptiActivityDisable(kind));
    enabled += result == CUPTI_SUCCESS ? 1 : 0;
  }
  const auto rows = tracecup::tables::supportTable();
  EXPECT_EQ(enabled, std::count_if(rows.begin(), rows.end(), [](const auto& row) {
              return row.area == "kind" && row.support != tracecup::tables::Support::kNotSupported;
            }));
}

TEST(Clients, EachHasItsOwnKindsClockStacksAndSubscriber) {
  const support::Workspace gpu;
  Inbox classic;
  Inbox::enable({CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL, CUPTI_ACTIVITY_KIND_EXTERNAL_CORRELATION});
  const Listener classicListener(nullptr);

  TracecupClient second = 0;
  ASSERT_OK(tracecupCreateClient(&second));
  ASSERT_OK(tracecupSetCurrentClient(second, nullptr));
  Inbox other;
  const Listener otherListener(nullptr);
  ASSERT_OK(
      cuptiActivityRegisterTimestampCallback([] { return static_cast<uint64_t>(std::clock()); }));
  Inbox::enable({CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL, CUPTI_ACTIVITY_KIND_DRIVER,
                 CUPTI_ACTIVITY_KIND_EXTERNAL_CORRELATION});
  ASSERT_OK(cuptiActivityPushExternalCorrelationId(CUPTI_EXTERNAL_CORRELATION_KIND_CUSTOM0, 5));
  ASSERT_OK(gpu.spin(0));
  const auto theirs = other.kernels();
  ASSERT_OK(tracecupDestroyClient(second));
  EXPECT_EQ(tracecupSetCurrentClient(second, nullptr), CUPTI_ERROR_INVALID_PARAMETER);

  ASSERT_OK(gpu.spin(0));
  const auto ours = classic.kernels();
  ASSERT_EQ(theirs.size(), 1);
  ASSERT_EQ(ours.size(), 2);
  EXPECT_EQ(ours[0].correlationId, theirs[0].correlationId);
  EXPECT_GT(ours[0].start / 1000, theirs[0].start);
  EXPECT_FALSE(other.delivered<Call>(CUPTI_ACTIVITY_KIND_DRIVER).empty());
  EXPECT_EQ(classic.buffers().at(0).size(), 2) << "only the two kernels";
}

TEST(Clients, AreLimitedInNumberAndTheirSlotsAreReused) {
  std::array<TracecupClient, 17> clients{};
  for (size_t i = 0; i < 16; ++i) ASSERT_OK(tracecupCreateClient(&clients.at(i)));
  EXPECT_EQ(tracecupCreateClient(&clients[16]), CUPTI_ERROR_MAX_LIMIT_REACHED);
  ASSERT_OK(tracecupDestroyClient(clients[0]));
  ASSERT_OK(tracecupCreateClient(&clients[16]));
  EXPECT_EQ(tracecupDestroyClient(clients[0]), CUPTI_ERROR_INVALID_PARAMETER);
  EXPECT_EQ(tracecupDestroyClient(TRACECUP_CLASSIC_CLIENT), CUPTI_ERROR_INVALID_PARAMETER);
}

TEST(Extensions, EachDiagnosticHasAnId) {
  const char* id = nullptr;
  EXPECT_EQ(tracecupGetDiagnosticId(0, &id), CUPTI_ERROR_MAX_LIMIT_REACHED);
  EXPECT_EQ(cuptiActivityEnable(CUPTI_ACTIVITY_KIND_NVLINK), CUPTI_ERROR_NOT_SUPPORTED);
  ASSERT_OK(tracecupGetDiagnosticId(0, &id));
  EXPECT_STREQ(id, "not-supported");
}

}  // namespace
