#include <unistd.h>

#include "parts.h"

namespace conformance {
namespace {

const char* within(uint32_t value, uint32_t least, uint32_t most) {
  return least <= value && value <= most ? "plausible" : "IMPLAUSIBLE";
}

std::string environment(const CUpti_ActivityEnvironment& r) {
  switch (r.environmentKind) {
    case CUPTI_ACTIVITY_ENVIRONMENT_SPEED:
      return text(
          "speed device={} sm={} memory={} link={}/{}", r.deviceId,
          within(r.data.speed.smClock, 100, 5000), within(r.data.speed.memoryClock, 100, 20'000),
          within(r.data.speed.pcieLinkGen, 1, 8), within(r.data.speed.pcieLinkWidth, 1, 32));
    case CUPTI_ACTIVITY_ENVIRONMENT_TEMPERATURE:
      return text("temperature device={} {}", r.deviceId,
                  within(r.data.temperature.gpuTemperature, 1, 110));
    case CUPTI_ACTIVITY_ENVIRONMENT_POWER:
      return text("power device={} {} limit={}", r.deviceId,
                  within(r.data.power.power, 1000, 3'000'000),
                  within(r.data.power.powerLimit, 1000, 3'000'000));
    default:
      return text("environment of kind {} device={}", r.environmentKind, r.deviceId);
  }
}

std::string attribute(const CUpti_ActivityDeviceAttribute& r) {
  int value = -1;
  cuDeviceGetAttribute(&value, r.attribute.cu, static_cast<CUdevice>(r.deviceId));
  return text("attribute flags={} {}", r.flags,
              r.value.vInt32 == value ? "as the driver says" : "OTHER VALUE");
}

[[maybe_unused]] const char* process(uint32_t id) {
  return id == static_cast<uint32_t>(getpid()) ? "this" : "other";
}

}  // namespace

bool isSample(const CUpti_Activity& record) {
  return record.kind == CUPTI_ACTIVITY_KIND_ENVIRONMENT ||
         record.kind == CUPTI_ACTIVITY_KIND_DEVICE_ATTRIBUTE;
}

std::string describeRare(const CUpti_Activity& record, const Window& window) {
  switch (record.kind) {
    case CUPTI_ACTIVITY_KIND_ENVIRONMENT:
      return environment(as<CUpti_ActivityEnvironment>(record));
    case CUPTI_ACTIVITY_KIND_DEVICE_ATTRIBUTE:
      return attribute(as<CUpti_ActivityDeviceAttribute>(record));
    case CUPTI_ACTIVITY_KIND_FUNCTION: {
      const auto& r = as<CUpti_ActivityFunction>(record);
      return text("{} {} {} {}", label("function", r.id), r.name, label("context", r.contextId),
                  label("module", r.moduleId));
    }
    case CUPTI_ACTIVITY_KIND_MODULE: {
      const auto& r = as<CUpti_ActivityModule>(record);
      return text("loaded {} {}", label("module", r.id), label("context", r.contextId));
    }
    case CUPTI_ACTIVITY_KIND_JIT: {
      const auto& r = as<CUpti_ActivityJit>(record);
      return text("compiled {} entry={} operation={} device={}{}", label("#", r.correlationId),
                  r.jitEntryType, r.jitOperationType, r.deviceId, times(r.start, r.end, window));
    }
#if TRACECUP_HAS_NEWEST_CUPTI
    case CUPTI_ACTIVITY_KIND_HOST_LAUNCH: {
      const auto& r = as<CUpti_ActivityHostLaunch>(record);
      return text("host function {} device={} {} {} process={}{}", label("#", r.correlationId),
                  r.deviceId, label("context", r.contextId), label("stream", r.streamId),
                  process(r.processId), times(r.start, r.end, window));
    }
    case CUPTI_ACTIVITY_KIND_GRAPH_HOST_NODE: {
      const auto& r = as<CUpti_ActivityGraphHostNode>(record);
      return text("host node {} device={} {}{} process={}{}", label("#", r.correlationId),
                  r.deviceId, label("context", r.contextId), describeNode(r.graphId, r.graphNodeId),
                  process(r.processId), times(r.start, r.end, window));
    }
    case CUPTI_ACTIVITY_KIND_GREEN_CONTEXT: {
      const auto& r = as<CUpti_ActivityGreenContext3>(record);
      const std::string own = label("context", r.contextId);
      return text("green {} parent={} device={} multiprocessors={} tpcs={}", own,
                  label("context", r.parentContextId), r.deviceId, r.numMultiprocessors, r.numTpcs);
    }
#endif
    default:
      return text("record of kind {}", record.kind);
  }
}

}  // namespace conformance
