// CUPTI's Activity API, in the form that names a subscriber. Most of its functions are the older
// ones, with that subscriber's client as the current one.
#include <cupti.h>

#if TRACECUP_HAS_NEWEST_CUPTI
#include <map>

#include "client/client.h"
#include "client/current.h"
#include "client/domains.h"
#include "cupti/guarded.h"
#include "cupti/next_record.h"
#include "delivery/flush.h"

using namespace tracecup;
using namespace tracecup::cupti;
using client::Client;
using records::FieldLayouts;

namespace {

template <typename Call>
CUptiResult actFor(CUpti_SubscriberHandle subscriber, Call call) {
  return guarded([&] {
    const Client* client = Client::fromSubscription(subscriber);
    if (client == nullptr) return CUPTI_ERROR_INVALID_PARAMETER;
    const client::ActingAs acting(client->slot());
    return call();
  });
}

// Some layouts, as clients are told them. They may keep its pointers.
struct LayoutTable {
  static LayoutTable& of(const FieldLayouts& layouts) {
    struct Known {
      std::mutex mutex;
      std::map<const FieldLayouts*, LayoutTable> all;
    };
    auto& [mutex, all] = perProcess<Known>();
    const std::lock_guard lock(mutex);
    return all.try_emplace(&layouts, layouts).first->second;
  }

  explicit LayoutTable(const FieldLayouts& layouts) {
    for (size_t kind = 0; kind < byKind.size(); ++kind) {
      const FieldLayouts::Layout& layout = layouts.all()[kind];
      if (layout.size == 0) continue;
      const auto fields = records::fieldsOf(static_cast<CUpti_ActivityKind>(kind));
      auto& own = entries.emplace_back();
      for (const auto [id, offset] : layout.fields)
        own.push_back({sizeof own[0], id, offset, fields[id].size, fields[id].alignment});
      byKind[kind] = &described.emplace_back(CUpti_ActivityRecordLayout{
          sizeof(CUpti_ActivityRecordLayout), own.data(), own.size(), layout.size});
    }
  }

  std::list<std::vector<CUpti_ActivityFieldLayoutEntry>> entries;
  std::list<CUpti_ActivityRecordLayout> described;
  std::array<CUpti_ActivityRecordLayout*, CUPTI_ACTIVITY_KIND_COUNT> byKind{};
};

struct CallbacksWithInfo : client::BufferCallbacks {
  void request(uint8_t** start, size_t* size, size_t* maxRecords) const override {
    CUpti_BufferCallbackRequestInfo info{sizeof info};
    functions.first(start, size, maxRecords, &info);
  }

  void complete(const client::BufferWriter& filled, const FieldLayouts* layouts) const override {
    CUpti_BufferCallbackCompleteInfo info{sizeof info, Client::current().activity.threadId()};
    rememberLayouts(filled, layouts);
    if (layouts != nullptr) {
      auto& byKind = LayoutTable::of(*layouts).byKind;
      info.ppRecordLayouts = byKind.data();
      info.numRecordLayouts = byKind.size();
    }
    functions.second(filled.start(), filled.size(), filled.validSize(), &info);
  }

  std::pair<CUpti_BuffersCallbackRequestFunc_v2, CUpti_BuffersCallbackCompleteFunc_v2> functions;
};

CUptiResult chooseFields(CUpti_ActivityKind kind, const CUpti_ActivityConfig* config) {
  std::atomic<const FieldLayouts*>& layouts = Client::current().activity.layouts;
  const FieldLayouts* old = layouts;
  if (old == nullptr) return CUPTI_SUCCESS;
  if (records::fieldsOf(kind).empty()) return CUPTI_ERROR_NOT_COMPATIBLE;
  if (config == nullptr ||
      config->structSize < CUPTI_ACTIVITY_STRUCT_SIZE(CUpti_ActivityConfig, fieldSelection) ||
      config->fieldSelection.pFieldIds == nullptr)
    return CUPTI_ERROR_INVALID_PARAMETER;
  const std::span ids(config->fieldSelection.pFieldIds, config->fieldSelection.numFields);
  for (bool isFlushed = false; old != nullptr;) {
    const FieldLayouts* changed = old->with(kind, ids);
    if (changed == nullptr) return CUPTI_ERROR_INVALID_PARAMETER;
    // What has been recorded keeps the fields that were asked for.
    if (!changed->extends(*old) && !std::exchange(isFlushed, true))
      delivery::flush(Client::current().slot(), false);
    if (layouts.compare_exchange_strong(old, changed)) break;
  }
  return CUPTI_SUCCESS;
}

// Null if every function is to have records.
const CUpti_ActivityApiCbidOptions* filterIn(const CUpti_ActivityConfig* config) {
  if (config == nullptr || config->structSize < CUpti_ActivityConfig_STRUCT_SIZE) return nullptr;
  const auto* options = static_cast<const CUpti_ActivityApiOptions*>(config->pKindOptions);
  return options != nullptr ? options->pCbidOptions : nullptr;
}

CUptiResult enableSomeCalls(CUpti_ActivityKind kind, const CUpti_ActivityApiCbidOptions& filter) {
  const bool isDriver = kind == CUPTI_ACTIVITY_KIND_DRIVER;
  const CUpti_CallbackDomain domain =
      isDriver ? CUPTI_CB_DOMAIN_DRIVER_API : CUPTI_CB_DOMAIN_RUNTIME_API;
  if (filter.pCbids == nullptr && filter.numCbids != 0) return CUPTI_ERROR_INVALID_PARAMETER;
  std::vector<bool> wanted(client::idCount(domain), filter.enable == 0);
  for (const CUpti_CallbackId id : std::span(filter.pCbids, filter.numCbids)) {
    if (id >= wanted.size()) return CUPTI_ERROR_INVALID_PARAMETER;
    wanted[id] = filter.enable != 0;
  }
  for (CUpti_CallbackId id = 0; id < wanted.size(); ++id)
    Client::current().activity.setApi(domain, id, wanted[id]);
  // That opens the gates.
  return (isDriver ? cuptiActivityEnableDriverApi : cuptiActivityEnableRuntimeApi)(0, 1);
}

CUptiResult enableFor(CUpti_SubscriberHandle subscriber, CUpti_ActivityKind kind,
                      const CUpti_ActivityConfig* config, decltype(cuptiActivityEnable)& enable) {
  return actFor(subscriber, [&] {
    std::atomic<const FieldLayouts*>& layouts = Client::current().activity.layouts;
    const FieldLayouts* before = layouts;
    CUptiResult result = chooseFields(kind, config);
    if (result != CUPTI_SUCCESS) return result;
    const FieldLayouts* chosen = layouts;
    const bool isApi = kind == CUPTI_ACTIVITY_KIND_DRIVER || kind == CUPTI_ACTIVITY_KIND_RUNTIME;
    const CUpti_ActivityApiCbidOptions* filter = isApi ? filterIn(config) : nullptr;
    result = filter != nullptr ? enableSomeCalls(kind, *filter) : enable(kind);
    if (result != CUPTI_SUCCESS) layouts.compare_exchange_strong(chosen, before);
    return result;
  });
}

}  // namespace

CUptiResult cuptiActivityEnable_v2(CUpti_SubscriberHandle subscriber, CUpti_ActivityKind kind,
                                   CUpti_ActivityConfig* pActivityConfig) {
  return enableFor(subscriber, kind, pActivityConfig, cuptiActivityEnable);
}

CUptiResult cuptiActivityEnableAndDump_v2(CUpti_SubscriberHandle subscriber,
                                          CUpti_ActivityKind kind,
                                          CUpti_ActivityConfig* activityConfig) {
  return enableFor(subscriber, kind, activityConfig, cuptiActivityEnableAndDump);
}

CUptiResult cuptiActivityDisable_v2(CUpti_SubscriberHandle subscriber, CUpti_ActivityKind kind,
                                    CUpti_ActivityConfig* /*pActivityConfig*/) {
  return actFor(subscriber, [&] { return cuptiActivityDisable(kind); });
}

CUptiResult cuptiActivityEnableDriverApi_v2(CUpti_SubscriberHandle subscriber,
                                            CUpti_CallbackId cbid, uint8_t enable) {
  return actFor(subscriber, [&] { return cuptiActivityEnableDriverApi(cbid, enable); });
}

CUptiResult cuptiActivityEnableRuntimeApi_v2(CUpti_SubscriberHandle subscriber,
                                             CUpti_CallbackId cbid, uint8_t enable) {
  return actFor(subscriber, [&] { return cuptiActivityEnableRuntimeApi(cbid, enable); });
}

CUptiResult cuptiActivityRegisterCallbacks_v2(
    CUpti_SubscriberHandle subscriber, CUpti_BuffersCallbackRequestFunc_v2 funcBufferRequested,
    CUpti_BuffersCallbackCompleteFunc_v2 funcBufferCompleted) {
  return actFor(subscriber, [&] {
    if (funcBufferRequested == nullptr || funcBufferCompleted == nullptr)
      return CUPTI_ERROR_INVALID_PARAMETER;
    CallbacksWithInfo callbacks;
    callbacks.functions = {funcBufferRequested, funcBufferCompleted};
    client::ActivityState& activity = Client::current().activity;
    activity.endsWithSubscription = true;
    activity.bufferCallbacks = client::BufferCallbacks::kept(callbacks);
    return CUPTI_SUCCESS;
  });
}

// Clients keep buffers, and read them after they have unsubscribed.
CUptiResult cuptiActivityGetNextRecord_v2(CUpti_SubscriberHandle subscriber, uint8_t* buffer,
                                          size_t validBufferSizeBytes, CUpti_Activity** record) {
  if (!client::Subscriber::wasIssued(subscriber)) return remembered(CUPTI_ERROR_INVALID_PARAMETER);
  const Client* client = Client::fromSubscription(subscriber);
  return nextRecord(client != nullptr ? client->activity.layouts.load() : nullptr, buffer,
                    validBufferSizeBytes, record);
}

CUptiResult cuptiActivityGetNumDroppedRecords_v2(CUpti_SubscriberHandle subscriber,
                                                 CUcontext context, uint32_t streamId,
                                                 size_t* dropped) {
  return actFor(subscriber,
                [&] { return cuptiActivityGetNumDroppedRecords(context, streamId, dropped); });
}

// Some attributes belong to no subscriber, and are read before there is one.
CUptiResult cuptiActivityGetAttribute_v2(CUpti_SubscriberHandle subscriber,
                                         CUpti_ActivityAttribute attr, size_t* valueSize,
                                         void* value) {
  const auto get = [&] { return cuptiActivityGetAttribute(attr, valueSize, value); };
  return subscriber != nullptr ? actFor(subscriber, get) : get();
}

CUptiResult cuptiActivitySetAttribute_v2(CUpti_SubscriberHandle subscriber,
                                         CUpti_ActivityAttribute attr, size_t* valueSize,
                                         void* value) {
  const auto set = [&] { return cuptiActivitySetAttribute(attr, valueSize, value); };
  return subscriber != nullptr ? actFor(subscriber, set) : set();
}

CUptiResult cuptiActivityPushExternalCorrelationId_v2(CUpti_SubscriberHandle subscriber,
                                                      CUpti_ExternalCorrelationKind kind,
                                                      uint64_t id) {
  return actFor(subscriber, [&] { return cuptiActivityPushExternalCorrelationId(kind, id); });
}

CUptiResult cuptiActivityPopExternalCorrelationId_v2(CUpti_SubscriberHandle subscriber,
                                                     CUpti_ExternalCorrelationKind kind,
                                                     uint64_t* lastId) {
  return actFor(subscriber, [&] { return cuptiActivityPopExternalCorrelationId(kind, lastId); });
}

CUptiResult cuptiGetTimestamp_v2(CUpti_SubscriberHandle subscriber, uint64_t* timestamp) {
  // JAX reads the time after it has unsubscribed.
  if (client::Subscriber::wasIssued(subscriber) && Client::fromSubscription(subscriber) == nullptr)
    return answer(timestamp, [] { return client::readClientClock(nullptr); });
  return actFor(subscriber, [&] { return cuptiGetTimestamp(timestamp); });
}
#endif
