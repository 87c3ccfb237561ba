// The calls of PyTorch's profiler, and what it needs of the records.
#include <pthread.h>

#include <algorithm>
#include <atomic>
#include <list>
#include <set>
#include <thread>

#include "cupti/clients/client_calls.h"
#include "cupti/clients/workload.h"

namespace {

using Events = std::multiset<std::string>;
constexpr CUpti_ExternalCorrelationKind kOperators = CUPTI_EXTERNAL_CORRELATION_KIND_CUSTOM0;

// Joins records in a single pass, so an external id counts only if it has come earlier.
class Timeline {
 public:
  Timeline(uint64_t start, uint64_t end) : start_(start), end_(end) {}

  void add(const CUpti_Activity* record) {
    if (record->kind == CUPTI_ACTIVITY_KIND_EXTERNAL_CORRELATION) {
      const auto& link = *reinterpret_cast<const CUpti_ActivityExternalCorrelation*>(record);
      operators_[link.correlationId] = link.externalId;
    } else if (record->kind == CUPTI_ACTIVITY_KIND_RUNTIME) {
      addCall(CUPTI_CB_DOMAIN_RUNTIME_API, *reinterpret_cast<const Call*>(record));
    } else if (record->kind == CUPTI_ACTIVITY_KIND_DRIVER) {
      addCall(CUPTI_CB_DOMAIN_DRIVER_API, *reinterpret_cast<const Call*>(record));
    } else if (record->kind == CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL) {
      const auto& kernel = *reinterpret_cast<const Kernel*>(record);
      work_.push_back(span(kernel, kernel.name));
    } else if (record->kind == CUPTI_ACTIVITY_KIND_MEMCPY) {
      const auto& copy = *reinterpret_cast<const Copy*>(record);
      const bool isPinned = copy.srcKind == CUPTI_ACTIVITY_MEMORY_KIND_PINNED ||
                            copy.dstKind == CUPTI_ACTIVITY_MEMORY_KIND_PINNED;
      work_.push_back(span(copy, isPinned ? "pinned copy" : "pageable copy"));
    }
  }

  // Each is "operator call work".
  Events gpuEvents() const {
    Events events;
    for (const Span& work : work_) {
      const Span& call = calls_.at(work.correlation);
      EXPECT_EQ(work.operatorId, call.operatorId) << work.name;
      EXPECT_LE(call.start, work.start) << work.name;
      events.insert(std::to_string(work.operatorId) + " " + call.name + " " + work.name);
    }
    return events;
  }

 private:
  struct Span {
    std::string name;
    uint32_t correlation;
    uint64_t operatorId;
    uint64_t start;
  };

  template <typename Record>
  Span span(const Record& record, const std::string& name) {
    EXPECT_LE(start_, record.start) << name;
    EXPECT_LE(record.start, record.end) << name;
    EXPECT_LE(record.end, end_) << name;
    return {name, record.correlationId, operators_[record.correlationId], record.start};
  }

  void addCall(CUpti_CallbackDomain api, const Call& call) {
    const char* name = "";
    EXPECT_OK(cuptiGetCallbackName(api, call.cbid, &name));
    EXPECT_EQ(call.threadId, static_cast<uint32_t>(pthread_self()));
    // A nested driver call with a record would be drawn as a second launch.
    EXPECT_TRUE(calls_.emplace(call.correlationId, span(call, name)).second) << name;
  }

  uint64_t start_;
  uint64_t end_;
  std::map<uint32_t, uint64_t> operators_;
  std::map<uint32_t, Span> calls_;
  std::vector<Span> work_;
};

class Profile {
 public:
  Profile() {
    setCallbacks(true, listener_, CUPTI_CB_DOMAIN_RESOURCE,
                 {CUPTI_CBID_RESOURCE_CONTEXT_DESTROY_STARTING});
    uint32_t version = 0;
    EXPECT_OK(cuptiGetVersion(&version));
    EXPECT_OK(cuptiActivityRegisterTimestampCallback(ticks));
    // Small, so that a call's records are spread over several.
    inbox_.emplace().bufferSize = 2 * sizeof(Kernel);
    Inbox::enable({CUPTI_ACTIVITY_KIND_MEMCPY, CUPTI_ACTIVITY_KIND_MEMSET,
                   CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL, CUPTI_ACTIVITY_KIND_EXTERNAL_CORRELATION,
                   CUPTI_ACTIVITY_KIND_RUNTIME});
    EXPECT_OK(cuptiActivityEnableRuntimeApi(CUPTI_RUNTIME_TRACE_CBID_cudaGetDevice_v3020, 0));
    Inbox::enable({CUPTI_ACTIVITY_KIND_DRIVER});
    for (const CUpti_CallbackId id :
         idsNamed(CUPTI_CB_DOMAIN_DRIVER_API,
                  {"cuKernelGetAttribute", "cuDevicePrimaryCtxGetState", "cuCtxGetCurrent"})) {
      EXPECT_OK(cuptiActivityEnableDriverApi(id, 0));
    }
    Inbox::enable({CUPTI_ACTIVITY_KIND_OVERHEAD});
  }

  static void runOperator(uint64_t id, const std::function<void()>& body) {
    EXPECT_OK(cuptiActivityPushExternalCorrelationId(kOperators, id));
    body();
    EXPECT_OK(cuptiActivityPopExternalCorrelationId(kOperators, nullptr));
  }

  Events stop() {
    Workload::synchronize();
    Timeline timeline(start_, ticks());
    disableKinds({CUPTI_ACTIVITY_KIND_MEMCPY, CUPTI_ACTIVITY_KIND_MEMSET,
                  CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL, CUPTI_ACTIVITY_KIND_EXTERNAL_CORRELATION,
                  CUPTI_ACTIVITY_KIND_RUNTIME, CUPTI_ACTIVITY_KIND_DRIVER,
                  CUPTI_ACTIVITY_KIND_OVERHEAD});
    if (inbox_->buffersOut() != 0) {
      EXPECT_OK(cuptiActivityFlushAll(CUPTI_ACTIVITY_FLAG_FLUSH_FORCED));
    }
    setFlagAttribute(CUPTI_ACTIVITY_ATTR_PER_THREAD_ACTIVITY_BUFFER, false);

    // It reads buffers by address. The reverse of their delivery is the hardest such order.
    auto buffers = inbox_->buffers();
    std::reverse(buffers.begin(), buffers.end());
    for (const auto& buffer : buffers) {
      for (const CUpti_Activity* record : buffer) timeline.add(record);
    }
    return timeline.gpuEvents();
  }

  // Another thread prepares it, and the program's next runtime call carries it out.
  void tearDown() {
    std::thread([this] {
      EXPECT_OK(cuptiEnableDomain(1, listener_.handle, CUPTI_CB_DOMAIN_RUNTIME_API));
      EXPECT_OK(cuptiEnableDomain(1, listener_.handle, CUPTI_CB_DOMAIN_DRIVER_API));
      EXPECT_OK(cuptiActivityFlushAll(CUPTI_ACTIVITY_FLAG_FLUSH_FORCED));
      mustFinalize_ = true;
    }).join();
    EXPECT_OK(cudaDeviceSynchronize());
    EXPECT_FALSE(mustFinalize_);
  }

 private:
  void onCallback(CUpti_CallbackDomain domain, const void* data) {
    if (domain != CUPTI_CB_DOMAIN_RUNTIME_API) return;
    const bool isExit =
        static_cast<const CUpti_CallbackData*>(data)->callbackSite == CUPTI_API_EXIT;
    if (!isExit || !mustFinalize_.exchange(false)) return;
    EXPECT_OK(cuptiUnsubscribe(listener_.handle));
    EXPECT_OK(cuptiFinalize());
  }

  uint64_t start_ = ticks();
  std::atomic<bool> mustFinalize_ = false;
  std::optional<Inbox> inbox_;
  Listener listener_{[this](auto domain, auto /*id*/, auto data) { onCallback(domain, data); }};
};

void expectCompleteProfile(Profile& profile, const Workload& workload) {
  Profile::runOperator(1, Workload::launch);
  Profile::runOperator(2, [&] { workload.upload(); });
  Profile::runOperator(3, [&] { workload.launchGraph(); });
  Profile::runOperator(4, [&] { workload.launchGraph(); });
  EXPECT_EQ(
      profile.stop(),
      (Events{"1 cudaLaunchKernel_v7000 spin", "2 cuMemcpyHtoD_v2 pageable copy",
              "3 cuGraphLaunch increment", "3 cuGraphLaunch spin", "3 cuGraphLaunch pinned copy",
              "4 cuGraphLaunch increment", "4 cuGraphLaunch spin", "4 cuGraphLaunch pinned copy"}));
}

TEST(Kineto, JoinsWorkToItsCallAndOperator) {
  Workload workload;
  Profile profile;
  workload.captureGraph();
  expectCompleteProfile(profile, workload);
}

TEST(Kineto, ProfilesAnOlderGraphAgainAfterEachTeardown) {
  Workload workload;
  workload.captureGraph();
  // Kept, so that nothing but the teardown makes way for the next.
  std::list<Profile> profiles;
  for (int round = 0; round < 3; ++round) {
    SCOPED_TRACE(round);
    expectCompleteProfile(profiles.emplace_back(), workload);
    profiles.back().tearDown();
  }
}

}  // namespace
