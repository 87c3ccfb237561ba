#include <nvtx3/nvToolsExtCuda.h>
#include <nvtx3/nvToolsExtCudaRt.h>
#include <nvtx3/nvToolsExtSync.h>
#if CUDA_VERSION >= 13000
#include <nvtx3/nvToolsExtPayload.h>
#endif

#include <cstdlib>
#include <nvtx3/nvtx3.hpp>
#include <thread>

#include "bench/native/checkpoint_library.h"
#include "support/fixture.h"

extern "C" void annotateFromC();
extern "C" CUptiResult cuptiNvtxInitialize2(void* getExportTable);

namespace {

using Texts = std::vector<std::string>;

class Nvtx : public testing::Test {
 protected:
  Nvtx() {
    // NOLINTNEXTLINE(concurrency-mt-unsafe): no other thread has started.
    setenv("NVTX_INJECTION64_PATH", tracecup::bench::loadedCuptiPath().c_str(), 1);
    Inbox::enable({CUPTI_ACTIVITY_KIND_MARKER, CUPTI_ACTIVITY_KIND_NAME});
  }

  std::vector<CUpti_ActivityMarker2> records() {
    return inbox.flushed<CUpti_ActivityMarker2>(CUPTI_ACTIVITY_KIND_MARKER);
  }

  Texts markers() {
    Texts texts;
    for (const auto& marker : records()) {
      const std::string domain = marker.domain != nullptr ? marker.domain + std::string(":") : "";
      texts.push_back(domain + (marker.name != nullptr ? marker.name : "end"));
    }
    return texts;
  }

  Inbox inbox;
};

struct Engine {
  static constexpr const char* name = "engine";
};

TEST_F(Nvtx, WorksFromCAndFromTheCppWrappers) {
  annotateFromC();
  {
    const nvtx3::scoped_range_in<Engine> range(nvtx3::registered_string_in<Engine>("scope"));
    nvtx3::mark("inside");
  }
  EXPECT_EQ(markers(), (Texts{"from C", "end", "engine:scope", "inside", "engine:end"}));
}

TEST_F(Nvtx, WideCallsGiveUtf8) {
  nvtxMarkW(L"aé€😀");
  nvtxRangeEnd(nvtxRangeStartW(L"start"));
  nvtxRangePushW(std::wstring(1, 0xD800).c_str());
  nvtxDomainHandle_t domain = nvtxDomainCreateW(L"wide");
  nvtxEventAttributes_t attributes{NVTX_VERSION, NVTX_EVENT_ATTRIB_STRUCT_SIZE};
  attributes.messageType = NVTX_MESSAGE_TYPE_REGISTERED;
  attributes.message.registered = nvtxDomainRegisterStringW(domain, L"kept");
  nvtxDomainMarkEx(domain, &attributes);
  attributes.messageType = NVTX_MESSAGE_TYPE_UNICODE;
  attributes.message.unicode = L"given";
  nvtxMarkEx(&attributes);
  EXPECT_EQ(markers(), (Texts{"aé€😀", "start", "end", "\uFFFD", "wide:kept", "given"}));

  const support::Workspace gpu;
  Texts calls;
  const Listener listener([&](auto /*domain*/, auto /*id*/, const void* data) {
    calls.emplace_back(static_cast<const CUpti_NvtxData*>(data)->functionName);
  });
  ASSERT_OK(cuptiEnableDomain(1, listener.handle, CUPTI_CB_DOMAIN_NVTX));
  nvtxNameCuEventW(nullptr, L"");
  nvtxNameCudaEventW(nullptr, L"");
  nvtxNameCategoryW(1, L"");
  nvtxDomainNameCategoryW(domain, 1, L"");
  EXPECT_EQ(calls, (Texts{"nvtxNameCuEventW", "nvtxNameCudaEventW", "nvtxNameCategoryW",
                          "nvtxDomainNameCategoryW"}));

  nvtxNameOsThreadW(1, L"α");
  nvtxNameCuDeviceW(0, L"β");
  nvtxNameCudaDeviceW(1, L"γ");
  nvtxNameCuContextW(gpu.context, L"δ");
  nvtxNameCuStreamW(gpu.stream, L"ε");
  nvtxNameCudaStreamW(gpu.stream, L"ζ");
  std::string names;
  for (const auto& record : inbox.flushed<CUpti_ActivityName>(CUPTI_ACTIVITY_KIND_NAME))
    names += record.name;
  EXPECT_EQ(names, "αβγδεζ");
}

TEST_F(Nvtx, ARangeFromBeforeTheProfileHasNoEnd) {
  ASSERT_OK(cuptiActivityDisable(CUPTI_ACTIVITY_KIND_MARKER));
  nvtxRangePushA("before");
  const nvtxRangeId_t range = nvtxRangeStartA("before");
  Inbox::enable({CUPTI_ACTIVITY_KIND_MARKER});
  nvtxRangePushA("during");
  Inbox::enable({CUPTI_ACTIVITY_KIND_MARKER});
  nvtxRangePop();
  nvtxRangePop();
  nvtxRangeEnd(range);
  EXPECT_EQ(markers(), (Texts{"during", "end"}));
}

TEST_F(Nvtx, EachThreadHasItsOwnStackAndAnyMayEndARange) {
  nvtxRangePushA("pushed");
  const nvtxRangeId_t range = nvtxRangeStartA("started");
  std::thread([&] {
    EXPECT_LT(nvtxRangePop(), 0);
    nvtxRangeEnd(range);
  }).join();
  const auto all = records();
  ASSERT_EQ(all.size(), 3);
  EXPECT_EQ(all[2].id, all[1].id);
  EXPECT_NE(all[2].objectId.pt.threadId, all[1].objectId.pt.threadId);
}

TEST_F(Nvtx, UnsupportedCallsAndNullArgumentsAreHarmless) {
  for (int i = 0; i < 2; ++i) {
    nvtxDomainResourceDestroy(nvtxDomainResourceCreate(nullptr, nullptr));
    nvtxDomainSyncUserAcquireStart(nvtxDomainSyncUserCreate(nullptr, nullptr));
  }
  EXPECT_EQ(diagnosticCount("is not supported, and does nothing"), 2);
  nvtxNameCuContextA(nullptr, "nothing");
  EXPECT_EQ(diagnosticCount("NVTX named a context or stream that does not exist"), 1);
  nvtxMarkA(nullptr);
  nvtxMarkEx(nullptr);
  nvtxDomainMarkEx(nvtxDomainCreateA(nullptr), nullptr);
  EXPECT_EQ(records().size(), 3);
}

TEST_F(Nvtx, AClientsOwnInjectionCanPassItOn) {
  static NvtxFunctionPointer markA = nullptr;
  static std::array<NvtxFunctionPointer*, NVTX_CBID_CORE_MarkA + 1> slots{nullptr, nullptr, &markA};
  static const NvtxExportTableCallbacks kTables{
      sizeof kTables, [](NvtxCallbackModule module, NvtxFunctionTable* table, unsigned* size) {
        *table = slots.data();
        *size = slots.size();
        return module == NVTX_CB_MODULE_CORE ? 1 : 0;
      }};
  const NvtxGetExportTableFunc_t getTable = [](uint32_t) -> const void* { return &kTables; };
  EXPECT_EQ(cuptiNvtxInitialize2(nullptr), CUPTI_ERROR_INVALID_PARAMETER);
  ASSERT_OK(cuptiNvtxInitialize2(reinterpret_cast<void*>(getTable)));
  reinterpret_cast<void (*)(const char*)>(markA)("passed on");
  EXPECT_EQ(markers(), Texts{"passed on"});
}

TEST_F(Nvtx, ResourcesGetNames) {
  const support::Workspace gpu;
  nvtxResourceAttributes_t attributes{.version = NVTX_VERSION,
                                      .size = sizeof attributes,
                                      .identifierType = NVTX_RESOURCE_TYPE_CUDA_STREAM,
                                      .identifier = {gpu.stream},
                                      .messageType = NVTX_MESSAGE_TYPE_ASCII,
                                      .message = {"loader"}};
  nvtxResourceHandle_t stream = nvtxDomainResourceCreate(nullptr, &attributes);
  attributes.identifierType = NVTX_RESOURCE_TYPE_GENERIC_POINTER;
  EXPECT_NE(nvtxDomainResourceCreate(nullptr, &attributes), stream);
  nvtxDomainResourceDestroy(stream);
  uint32_t id = 0;
  ASSERT_OK(cuptiGetStreamId(gpu.context, gpu.stream, &id));
  const auto names = inbox.flushed<CUpti_ActivityName>(CUPTI_ACTIVITY_KIND_NAME);
  ASSERT_EQ(names.size(), 1);
  EXPECT_STREQ(names[0].name, "loader");
  EXPECT_EQ(names[0].objectId.dcs.streamId, id);
}

#if CUDA_VERSION >= 13000
// NCCL pushes a range in the usual way, and pops it with a payload.
TEST_F(Nvtx, CallsWithPayloadsKeepRangesInStep) {
  int depth = 0;
  const Listener listener([&](CUpti_CallbackDomain, CUpti_CallbackId id, const void*) {
    depth +=
        (id == CUPTI_CBID_NVTX_nvtxDomainRangePushEx) - (id == CUPTI_CBID_NVTX_nvtxDomainRangePop);
  });
  ASSERT_OK(cuptiEnableDomain(1, listener.handle, CUPTI_CB_DOMAIN_NVTX));
  nvtxDomainHandle_t domain = nvtxDomainCreateA("lib");
  const int value = 1;
  const nvtxPayloadData_t payload{NVTX_PAYLOAD_SCHEMA_ID_STATIC_START, sizeof value, &value};
  const nvtx3::event_attributes outer{"outer"};
  EXPECT_EQ(nvtxDomainRangePushEx(domain, outer.get()), 0);
  EXPECT_EQ(nvtxRangePushPayload(domain, &payload, 1), 1);
  EXPECT_EQ(depth, 2);
  EXPECT_EQ(nvtxDomainRangePop(domain), 1);
  nvtxMarkPayload(domain, &payload, 1);
  EXPECT_EQ(nvtxRangePopPayload(domain, &payload, 1), 0);
  nvtxRangeEndPayload(domain, nvtxRangeStartPayload(domain, &payload, 1), &payload, 1);

  EXPECT_EQ(depth, 0);
  EXPECT_EQ(markers(),
            (Texts{"lib:outer", "lib:", "lib:end", "lib:", "lib:end", "lib:", "lib:end"}));
  const auto all = records();
  EXPECT_EQ(all.at(4).id, all.at(0).id);
  EXPECT_EQ(all.at(6).id, all.at(5).id);
}
#endif

}  // namespace
