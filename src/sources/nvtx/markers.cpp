#include "sources/nvtx/markers.h"

#include <algorithm>
#include <cstring>
#include <unordered_map>
#include <vector>

#include "base/diagnostics.h"
#include "base/thread_identity.h"
#include "client/client.h"
#include "dispatch/recipients.h"
#include "records/open_ranges.h"
#include "sources/nvtx/collectives.h"
#include "sources/nvtx/payloads.h"
#include "sources/nvtx/text.h"

namespace tracecup::nvtx {
namespace {

constinit std::atomic<uint64_t> lastId = 0;

constexpr uint64_t kUnsettled = UINT64_MAX;
constexpr size_t kMostNestedRanges = size_t{1} << 20U;
// A pop searches them.
constexpr size_t kMostNamedRanges = 64;

struct Stack {
  std::vector<nvtxRangeId_t> ids;
  // The ranges past the limit, which have no records.
  size_t excess = 0;
};

struct Stacks {
  struct Named {
    nvtxRangeId_t id;
    const char* name;
    const char* library;
  };

  void publish() const {
    records::OpenRanges::ofThisThread() =
        named.empty() ? records::OpenRanges()
                      : records::OpenRanges{named[0].name, named.back().name};
    const auto call = std::ranges::find_if(named, &Named::library);
    records::LibraryCall::ofThisThread() = call != named.end()
                                               ? records::LibraryCall{call->library, call->name}
                                               : records::LibraryCall();
  }

  std::unordered_map<nvtxDomainHandle_t, Stack> byDomain;
  // The recorded ranges of all domains, outermost first.
  std::vector<Named> named;
};

// The start and the end of a range ask the same question, so a client gets both or neither.
dispatch::Recipients recipientsOf(uint64_t id) {
  dispatch::Recipients recipients(CUPTI_ACTIVITY_KIND_MARKER);
  recipients.keepIf([&](const client::ActivityState& client) {
    if (client.lastSkippedRange == kUnsettled) admitNewRanges(client.slot());
    return id > client.lastSkippedRange;
  });
  return recipients;
}

void setPayload(const nvtxEventAttributes_t& attributes, records::MarkerDataRecord& record) {
  const auto& payload = attributes.payload;
  const auto set = [&](CUpti_MetricValueKind kind, CUpti_MetricValue value) {
    record.payloadKind = kind;
    record.payload = value;
  };
  switch (attributes.payloadType) {
    case NVTX_PAYLOAD_TYPE_UNSIGNED_INT64:
      return set(CUPTI_METRIC_VALUE_KIND_UINT64, {.metricValueUint64 = payload.ullValue});
    case NVTX_PAYLOAD_TYPE_UNSIGNED_INT32:
      return set(CUPTI_METRIC_VALUE_KIND_UINT64, {.metricValueUint64 = payload.uiValue});
    case NVTX_PAYLOAD_TYPE_INT64:
      return set(CUPTI_METRIC_VALUE_KIND_INT64, {.metricValueInt64 = payload.llValue});
    case NVTX_PAYLOAD_TYPE_INT32:
      return set(CUPTI_METRIC_VALUE_KIND_INT64, {.metricValueInt64 = payload.iValue});
    case NVTX_PAYLOAD_TYPE_DOUBLE:
      return set(CUPTI_METRIC_VALUE_KIND_DOUBLE, {.metricValueDouble = payload.dValue});
    case NVTX_PAYLOAD_TYPE_FLOAT:
      return set(CUPTI_METRIC_VALUE_KIND_DOUBLE, {.metricValueDouble = payload.fValue});
    default:
      return set(CUPTI_METRIC_VALUE_KIND_UINT64, {.metricValueUint64 = 0});
  }
}

void reportData(uint64_t id, const Domain& domain, const nvtxEventAttributes_t& attributes) {
  records::MarkerDataRecord record{};
  record.id = static_cast<uint32_t>(id);
  if (attributes.colorType == NVTX_COLOR_ARGB) {
    record.flags = CUPTI_ACTIVITY_FLAG_MARKER_COLOR_ARGB;
    record.color = attributes.color;
  }
  record.category = attributes.category;
  TRACECUP_SET_FIELD(record, cuptiDomainId, domain.id);
  setPayload(attributes, record);
  dispatch::Recipients(CUPTI_ACTIVITY_KIND_MARKER_DATA).sendStamped(nullptr, 0, record);
}

void reportMarker(const dispatch::Recipients& recipients, CUpti_ActivityFlag moment, uint64_t id,
                  const Domain& domain, const char* name) {
  recipients.send(nullptr, 0, [&](const client::ActivityState& activity, uint64_t now) {
    records::MarkerRecord record{};
    record.flags = moment;
    record.timestamp = now;
    record.id = static_cast<uint32_t>(id);
    record.objectKind = CUPTI_ACTIVITY_OBJECT_THREAD;
    record.objectId.pt = {ThreadIdentity::current().processId, activity.threadId()};
    record.name = name;
    record.domain = domain.name;
    return record;
  });
}

// The name is null if nobody records it.
Stacks::Named begin(CUpti_ActivityFlag moment, nvtxDomainHandle_t domain,
                    const Annotation& annotation) {
  const uint64_t id = ++lastId;
  const char* name = nullptr;
  const char* library = domainOf(domain).library;
  const auto blobs = blobsIn(annotation.attributes());
  // Counted between captures too, so that all ranks' numbers agree.
  const bool isCounted = !blobs.empty() && library != nullptr && anyClientTakesPayloads() &&
                         isCollective(messageOf(annotation.attributes()));
  const dispatch::Recipients recipients = recipientsOf(id);
  payload::Decoded payloads;
  if (!blobs.empty() && (recipients || isCounted)) payloads = decodePayloads(domain, blobs);
  if (isCounted) addSequenceNumber(payloads.json);
  if (recipients) {
    name = payloads.message.empty() ? messageOf(annotation.attributes())
                                    : keep(payloads.message.c_str());
    reportMarker(recipients, moment, id, domainOf(domain), name);
    reportPayloads(id, payloads.json);
  }
  if (annotation.hasData() && dispatch::isWanted(CUPTI_ACTIVITY_KIND_MARKER_DATA)) {
    reportData(id, domainOf(domain), annotation.attributes());
  }
  return {id, name, library};
}

}  // namespace

Annotation::Annotation(const nvtxEventAttributes_t* attributes) : hasData_(attributes != nullptr) {
  // The struct of an older NVTX is shorter. Some programs leave the size unset.
  if (!hasData_) return;
  const size_t size = attributes->size != 0 ? attributes->size : sizeof attributes_;
  std::memcpy(&attributes_, attributes, std::min(size, sizeof attributes_));
}

Annotation::Annotation(const char* message) {
  attributes_.messageType = NVTX_MESSAGE_TYPE_ASCII;
  attributes_.message.ascii = message;
}

Annotation::Annotation(const wchar_t* message) {
  attributes_.messageType = NVTX_MESSAGE_TYPE_UNICODE;
  attributes_.message.unicode = message;
}

void mark(nvtxDomainHandle_t domain, const Annotation& annotation) {
  begin(CUPTI_ACTIVITY_FLAG_MARKER_INSTANTANEOUS, domain, annotation);
}

nvtxRangeId_t startRange(nvtxDomainHandle_t domain, const Annotation& annotation) {
  return begin(CUPTI_ACTIVITY_FLAG_MARKER_START, domain, annotation).id;
}

void endRange(nvtxDomainHandle_t domain, nvtxRangeId_t id) {
  reportMarker(recipientsOf(id), CUPTI_ACTIVITY_FLAG_MARKER_END, id, domainOf(domain), nullptr);
}

int pushRange(nvtxDomainHandle_t domain, const Annotation& annotation) {
  Stacks& stacks = PerThread<Stacks>::get();
  auto& [ids, excess] = stacks.byDomain[domain];
  if (ids.size() < kMostNestedRanges) {
    const Stacks::Named range = begin(CUPTI_ACTIVITY_FLAG_MARKER_START, domain, annotation);
    ids.push_back(range.id);
    if (range.name != nullptr && stacks.named.size() < kMostNamedRanges)
      stacks.named.push_back(range);
    stacks.publish();
  } else {
    ++excess;
    if (dispatch::isWanted(CUPTI_ACTIVITY_KIND_MARKER))
      warn(
          diagnostic::kAnnotationLost,
          "NVTX ranges nested over a million deep are not recorded; pop each range that is pushed");
  }
  return static_cast<int>(ids.size() + excess) - 1;
}

int popRange(nvtxDomainHandle_t domain) {
  Stacks& stacks = PerThread<Stacks>::get();
  auto& [ids, excess] = stacks.byDomain[domain];
  if (ids.empty()) return -1;
  if (excess != 0) return static_cast<int>(ids.size() + --excess);
  const nvtxRangeId_t id = ids.back();
  ids.pop_back();
  std::erase_if(stacks.named, [&](const Stacks::Named& each) { return each.id == id; });
  stacks.publish();
  const auto depth = static_cast<int>(ids.size());
  endRange(domain, id);
  return depth;
}

nvtxRangeId_t innermostRange(nvtxDomainHandle_t domain) {
  const auto& byDomain = PerThread<Stacks>::get().byDomain;
  const auto found = byDomain.find(domain);
  if (found == byDomain.end() || found->second.ids.empty() || found->second.excess != 0) return 0;
  return found->second.ids.back();
}

void skipOpenRanges(ClientSlot client) {
  client::Client::at(client).activity.lastSkippedRange = kUnsettled;
}

void admitNewRanges(ClientSlot client) {
  uint64_t unsettled = kUnsettled;
  client::Client::at(client).activity.lastSkippedRange.compare_exchange_strong(unsettled, lastId);
}

}  // namespace tracecup::nvtx
