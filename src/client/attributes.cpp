#include "client/attributes.h"

namespace tracecup::client {
namespace {

struct Definition {
  size_t size;
  uint64_t defaultValue;
};

// In the order of CUpti_ActivityAttribute, with the defaults that cupti_activity.h states.
constexpr std::array<Definition, 11> kDefinitions{{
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
}};

}  // namespace

size_t Attributes::sizeOf(CUpti_ActivityAttribute attribute) {
  return static_cast<size_t>(attribute) < kDefinitions.size() ? kDefinitions[attribute].size : 0;
}

uint64_t Attributes::get(CUpti_ActivityAttribute attribute) const {
  const Setting& setting = settings_.at(attribute);
  return setting.isSet ? setting.value.load() : kDefinitions.at(attribute).defaultValue;
}

void Attributes::set(CUpti_ActivityAttribute attribute, uint64_t value) {
  settings_.at(attribute).value = value;
  settings_.at(attribute).isSet = true;
}

void Attributes::reset() {
  for (Setting& setting : settings_) setting.isSet = false;
}

}  // namespace tracecup::client
