// Records with only the fields that a subscriber has chosen.
#include <cupti.h>

#if TRACECUP_HAS_NEWEST_CUPTI
#include <numeric>

#include "client/subscriber_fixture.h"

namespace {

class UserRecords : public testing::Test {
 protected:
  static constexpr auto kKind = CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL;

  UserRecords() { EXPECT_OK(tool->set(CUPTI_ACTIVITY_ATTR_USER_DEFINED_RECORDS, uint8_t{1})); }

  support::Workspace gpu;
  std::unique_ptr<Tool> tool = Tool::make<20>();
};

TEST_F(UserRecords, HaveWhatAnotherSubscribersPredefinedOnesHave) {
  const auto other = Tool::make<21>();
  ASSERT_OK(other->enable(kKind));
  std::vector<int> ids(KERNEL_FIELD_MAX);
  std::iota(ids.rbegin(), ids.rend() - 1, 1);
  ASSERT_OK(tool->enable(kKind, ids));
  ASSERT_OK(gpu.spin(kSpan));
  finishAndFlush();
  const auto whole = other->records<CUpti_ActivityKernel13>(kKind).at(0);
  ASSERT_EQ(tool->decoded().size(), 1);
  Tool::Fields fields = tool->decoded()[0];
  EXPECT_EQ(fields.size(), KERNEL_FIELD_MAX);
  EXPECT_EQ(fields[KERNEL_FIELD_KIND], kKind);
  EXPECT_EQ(fields[KERNEL_FIELD_NAME], reinterpret_cast<uintptr_t>(whole.name));
  EXPECT_EQ(fields[KERNEL_FIELD_STREAM_ID], whole.streamId);
  EXPECT_EQ(fields[KERNEL_FIELD_CONTEXT_ID], whole.contextId);
  EXPECT_EQ(fields[KERNEL_FIELD_CORRELATION_ID], whole.correlationId);
  EXPECT_EQ(fields[KERNEL_FIELD_REGISTERS_PER_THREAD], whole.registersPerThread);
  EXPECT_EQ(fields[KERNEL_FIELD_END] - fields[KERNEL_FIELD_START], whole.end - whole.start);
}

TEST_F(UserRecords, EveryKindInABufferIsInItsChosenForm) {
  tool->bufferSize = 64;
  ASSERT_OK(tool->enable(CUPTI_ACTIVITY_KIND_DRIVER, {0, API_FIELD_CBID}));
  ASSERT_OK(tool->enable(CUPTI_ACTIVITY_KIND_EXTERNAL_CORRELATION,
                         {0, EXTERNAL_CORRELATION_FIELD_EXTERNAL_ID}));
  ASSERT_OK(tool->enable(CUPTI_ACTIVITY_KIND_OVERHEAD, {0}));
  const auto call = [&] {
    for (int i = 0; i < 300; ++i) ASSERT_OK(cuCtxSetCurrent(gpu.context));
  };
  call();
  ASSERT_OK(cuptiActivityPushExternalCorrelationId_v2(tool->handle,
                                                      CUPTI_EXTERNAL_CORRELATION_KIND_CUSTOM1, 9));
  call();
  ASSERT_OK(cuptiActivityFlushAll(0));
  std::map<Tool::Fields, int> counts;
  for (const Tool::Fields& each : tool->decoded()) ++counts[each];
  counts.erase({{0, CUPTI_ACTIVITY_KIND_OVERHEAD}});
  EXPECT_EQ(counts, (std::map<Tool::Fields, int>{
                        {{{0, CUPTI_ACTIVITY_KIND_DRIVER},
                          {API_FIELD_CBID, CUPTI_DRIVER_TRACE_CBID_cuCtxSetCurrent}},
                         600},
                        {{{0, CUPTI_ACTIVITY_KIND_EXTERNAL_CORRELATION},
                          {EXTERNAL_CORRELATION_FIELD_EXTERNAL_ID, 9}},
                         300}}));
}

TEST_F(UserRecords, AnotherChoiceStartsAnotherBuffer) {
  ASSERT_OK(tool->enable(CUPTI_ACTIVITY_KIND_MEMSET, {0, MEMSET_FIELD_VALUE}));
  ASSERT_OK(cuMemsetD32(gpu.device, 5, 1));
  ASSERT_OK(cuCtxSynchronize());
  ASSERT_OK(tool->enable(CUPTI_ACTIVITY_KIND_MEMSET, {0, MEMSET_FIELD_BYTES, MEMSET_FIELD_VALUE}));
  ASSERT_OK(cuMemsetD32(gpu.device, 6, 1));
  finishAndFlush();
  const auto records = tool->decoded();
  ASSERT_EQ(records.size(), 2);
  EXPECT_EQ(records[0], (Tool::Fields{{0, CUPTI_ACTIVITY_KIND_MEMSET}, {MEMSET_FIELD_VALUE, 5}}));
  EXPECT_EQ(tool->records<CUpti_Activity>(CUPTI_ACTIVITY_KIND_MEMSET).size(), 2);
  EXPECT_EQ(records[1].at(MEMSET_FIELD_VALUE), 6);
  EXPECT_EQ(records[1].at(MEMSET_FIELD_BYTES), 4);
}

TEST_F(UserRecords, CanBeWalkedAfterTheSubscription) {
  ASSERT_OK(tool->enable(kKind, {0, KERNEL_FIELD_END}));
  for (int i = 0; i < 3; ++i) ASSERT_OK(gpu.spin(0));
  ASSERT_OK(cuCtxSynchronize());
  ASSERT_OK(tool->set(CUPTI_ACTIVITY_ATTR_USER_DEFINED_RECORDS, uint8_t{0}));
  ASSERT_OK(cuptiUnsubscribe(tool->handle));
  EXPECT_EQ(tool->decoded().size(), 3);
  EXPECT_EQ(tool->records<CUpti_Activity>(kKind).size(), 3);
}

TEST_F(UserRecords, RecordsKeepTheFormThatWasAskedForWhenTheyWereMade) {
  for (const uint8_t isUserDefined : {0, 1, 0, 1}) {
    ASSERT_OK(tool->set(CUPTI_ACTIVITY_ATTR_USER_DEFINED_RECORDS, isUserDefined));
    ASSERT_OK(tool->enable(CUPTI_ACTIVITY_KIND_DRIVER, {0}));
    for (int i = 0; i < 3; ++i) ASSERT_OK(cuCtxSetCurrent(gpu.context));
    ASSERT_OK(cuptiActivityDisable_v2(tool->handle, CUPTI_ACTIVITY_KIND_DRIVER, nullptr));
  }
  ASSERT_OK(cuptiUnsubscribe(tool->handle));
  EXPECT_EQ(tool->decoded().size(), 6);
  EXPECT_EQ(tool->records<CUpti_Activity>(CUPTI_ACTIVITY_KIND_DRIVER).size(), 12);
}

TEST_F(UserRecords, AFailedEnableKeepsTheEarlierChoice) {
  ASSERT_OK(tool->enable(CUPTI_ACTIVITY_KIND_DRIVER, {0, API_FIELD_CBID}));
  int onlyKind = 0;
  CUpti_ActivityApiCbidOptions filter{sizeof filter, nullptr, 1, 1};
  CUpti_ActivityApiOptions options{sizeof options, &filter};
  CUpti_ActivityConfig config{
      sizeof config, {sizeof config.fieldSelection, 1, &onlyKind}, &options};
  EXPECT_EQ(cuptiActivityEnable_v2(tool->handle, CUPTI_ACTIVITY_KIND_DRIVER, &config),
            CUPTI_ERROR_INVALID_PARAMETER);
  finishAndFlush();
  EXPECT_EQ(tool->decoded().at(0).size(), 2);
}

TEST_F(UserRecords, BadChoicesAreRefused) {
  for (const std::vector<int>& ids : std::vector<std::vector<int>>{
           {}, {KERNEL_FIELD_END}, {0, KERNEL_FIELD_MAX}, {0, -1}, {0, 3, 3}})
    EXPECT_EQ(tool->enable(kKind, ids), CUPTI_ERROR_INVALID_PARAMETER);
  EXPECT_EQ(cuptiActivityEnableDriverApi_v2(tool->handle, 7, 1), CUPTI_ERROR_NOT_COMPATIBLE);
  const auto late = Tool::make<21>();
  ASSERT_OK(late->enable(kKind));
  EXPECT_EQ(late->set(CUPTI_ACTIVITY_ATTR_USER_DEFINED_RECORDS, uint8_t{1}),
            CUPTI_ERROR_NOT_COMPATIBLE);
}

}  // namespace
#endif
