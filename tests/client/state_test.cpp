#include "support/fixture.h"

#if TRACECUP_HAS(CUPTI_CB_DOMAIN_STATE)
namespace {

struct Notice {
  CUpti_CallbackId id;
  std::string message;
};

Listener::Callback into(std::vector<Notice>& notices) {
  return [&](CUpti_CallbackDomain /*domain*/, CUpti_CallbackId id, const void* data) {
    notices.push_back({id, static_cast<const CUpti_StateData*>(data)->notification.message});
    // As NVIDIA's samples do in every callback.
    EXPECT_OK(cuptiGetLastError());
  };
}

TEST(State, CarriesEachDiagnosticOnce) {
  const support::Workspace gpu;
  std::vector<Notice> notices;
  const Listener listener(into(notices));
  ASSERT_OK(cuptiEnableDomain(1, listener.handle, CUPTI_CB_DOMAIN_STATE));
  for (int i = 0; i < 2; ++i) {
    EXPECT_EQ(cuptiActivityEnable(CUPTI_ACTIVITY_KIND_NVLINK), CUPTI_ERROR_NOT_SUPPORTED);
    EXPECT_EQ(cuptiGetLastError(), CUPTI_ERROR_NOT_SUPPORTED);
  }
  ASSERT_EQ(notices.size(), 1);
  EXPECT_EQ(notices[0].id, CUPTI_CBID_STATE_WARNING);
  EXPECT_NE(notices[0].message.find("NVLINK is not supported"), std::string::npos);

  // This one arises while records are delivered.
  Inbox inbox;
  inbox.bufferSize = 0;
  Inbox::enable({CUPTI_ACTIVITY_KIND_DRIVER});
  ASSERT_OK(cuCtxSynchronize());
  ASSERT_OK(cuptiActivityFlushAll(0));
  ASSERT_EQ(notices.size(), 2);
  EXPECT_NE(notices[1].message.find("records were dropped"), std::string::npos);
}

TEST(State, ALateSubscriberHearsWhatItMissed) {
  EXPECT_EQ(cuptiActivityEnable(CUPTI_ACTIVITY_KIND_NVLINK), CUPTI_ERROR_NOT_SUPPORTED);
  cuptiGetLastError();
  std::vector<Notice> notices;
  const Listener listener(into(notices));
  ASSERT_OK(
      cuptiEnableCallback(1, listener.handle, CUPTI_CB_DOMAIN_STATE, CUPTI_CBID_STATE_WARNING));
  ASSERT_OK(cuInit(0));
  EXPECT_EQ(notices.size(), 1);
}

TEST(State, AClientThatReusesASlotHearsEveryDiagnostic) {
  EXPECT_EQ(cuptiActivityEnable(CUPTI_ACTIVITY_KIND_NVLINK), CUPTI_ERROR_NOT_SUPPORTED);
  cuptiGetLastError();
  // More than there are slots.
  for (int turn = 0; turn < 5; ++turn) {
    TracecupClient client = 0;
    ASSERT_OK(tracecupCreateClient(&client));
    ASSERT_OK(tracecupSetCurrentClient(client, nullptr));
    std::vector<Notice> notices;
    const Listener listener(into(notices));
    ASSERT_OK(cuptiEnableDomain(1, listener.handle, CUPTI_CB_DOMAIN_STATE));
    ASSERT_OK(cuInit(0));
    ASSERT_OK(cuInit(0));
    EXPECT_EQ(notices.size(), 1) << "in turn " << turn;
    ASSERT_OK(tracecupDestroyClient(client));
  }
}

}  // namespace
#endif
