#include "client/attributes.h"

namespace tracecup::client {
namespace {

struct Definition {
  size_t size;
  uint64_t defaultValue;
};

// In the order of CUpti_ActivityAttribute, with the defaults that cupti_activity.h states.
constexpr std::array<Definition, 25> kDefinitions{{
    {sizeof(size_t), 3'200'000},   // DEVICE_BUFFER_SIZE
    {sizeof(size_t), 8'388'608},   // DEVICE_BUFFER_SIZE_CDP
    {sizeof(size_t), 250},         // DEVICE_BUFFER_POOL_LIMIT
    {sizeof(size_t), 25'000},      // PROFILING_SEMAPHORE_POOL_SIZE
    {sizeof(size_t), 250},         // PROFILING_SEMAPHORE_POOL_LIMIT
    {sizeof(uint8_t), 0},          // ZEROED_OUT_ACTIVITY_BUFFER
    {sizeof(size_t), 3},           // DEVICE_BUFFER_PRE_ALLOCATE_VALUE
    {sizeof(size_t), 3},           // PROFILING_SEMAPHORE_PRE_ALLOCATE_VALUE
    {sizeof(uint8_t), 0},          // MEM_ALLOCATION_TYPE_HOST_PINNED
    {sizeof(uint8_t), 1},          // PER_THREAD_ACTIVITY_BUFFER
    {sizeof(size_t), 16'777'216},  // DEVICE_BUFFER_SIZE_DEVICE_GRAPHS
    {sizeof(uint8_t), 0},          // USER_DEFINED_RECORDS
    {sizeof(uint8_t), 2},          // MULTIPLE_SUBSCRIBER_STATE
    {sizeof(uint8_t), 0},          // ENABLE_HES
    {sizeof(uint8_t), 0},          // ENABLE_ALLOCATION_SOURCE_TRACKING
    {sizeof(uint8_t), 0},          // ENABLE_KERNEL_LATENCY_TIMESTAMPS
    {sizeof(uint8_t), 1},          // ENABLE_ALL_SYNC_RECORDS
    {sizeof(uint8_t), 0},          // ENABLE_CUDA_EVENT_DEVICE_TIMESTAMPS
    {sizeof(uint8_t), 0},          // ENABLE_KERNEL_LAUNCH_ATTRIBUTES
    {sizeof(uint8_t), 0},          // ENABLE_DEVICE_GRAPH_TRACE
    {sizeof(uint8_t), 0},          // ENABLE_MULTI_SUBSCRIBER_GRAPH_TRACE
    {sizeof(uint32_t), 0},         // THREAD_ID_TYPE
    {sizeof(void*), 0},            // TIMESTAMP_CALLBACK
    {sizeof(uint8_t), 0},          // ENABLE_CIG_MODE
    {sizeof(size_t), 128},         // HES_BUFFER_SIZE
}};

}  // namespace

size_t Attributes::sizeOf(CUpti_ActivityAttribute attribute) {
  return static_cast<size_t>(attribute) < kDefinitions.size() ? kDefinitions[attribute].size : 0;
}

uint64_t Attributes::get(Attribute attribute) const {
  const auto index = static_cast<size_t>(attribute);
  const Setting& setting = settings_.at(index);
  return setting.isSet ? setting.value.load() : kDefinitions.at(index).defaultValue;
}

void Attributes::set(Attribute attribute, uint64_t value) {
  Setting& setting = settings_.at(static_cast<size_t>(attribute));
  setting.value = value;
  setting.isSet = true;
}

void Attributes::reset() {
  for (Setting& setting : settings_) setting.isSet = false;
}

}  // namespace tracecup::client
