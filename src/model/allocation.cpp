#include "model/allocation.h"

#include <map>
#include <mutex>

#include <atomic>
#include "base/per_process.h"

namespace tracecup::model {
namespace {

constinit std::atomic<bool> sawDriverStart = false;
constinit std::atomic<bool> anyAllocatorIsUnpatched = false;

struct Allocations {
  std::mutex mutex;
  std::map<uint64_t, Allocation> byAddress;
  uint64_t lastSerial = 0;
};

}  // namespace

void rememberAllocation(Allocation allocation) {
  auto& [mutex, byAddress, lastSerial] = perProcess<Allocations>();
  const std::lock_guard lock(mutex);
  if (allocation.serial == 0) allocation.serial = ++lastSerial;
  byAddress[allocation.address] = allocation;
}

std::vector<Allocation> takeAllocations(uint64_t address, uint64_t bytes) {
  auto& allocations = perProcess<Allocations>();
  const std::lock_guard lock(allocations.mutex);
  std::vector<Allocation> taken;
  auto& all = allocations.byAddress;
  for (auto next = all.lower_bound(address); next != all.end() && next->first - address < bytes;
       next = all.erase(next)) {
    taken.push_back(next->second);
  }
  return taken;
}

void forgetAllocationsOf(const Context& context) {
  auto& allocations = perProcess<Allocations>();
  const std::lock_guard lock(allocations.mutex);
  std::erase_if(allocations.byAddress,
                [&](const auto& each) { return each.second.owner == &context; });
}

std::vector<Allocation> allAllocations() {
  auto& allocations = perProcess<Allocations>();
  const std::lock_guard lock(allocations.mutex);
  std::vector<Allocation> all;
  all.reserve(allocations.byAddress.size());
  for (const auto& [address, allocation] : allocations.byAddress) all.push_back(allocation);
  return all;
}

bool mayHaveMissedAllocations() { return anyAllocatorIsUnpatched || !sawDriverStart; }

void noteDriverStart() { sawDriverStart = true; }

void noteUnpatchedAllocator() { anyAllocatorIsUnpatched = true; }

}  // namespace tracecup::model
