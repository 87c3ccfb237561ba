#include "graph/budget.h"

#include <algorithm>
#include <map>
#include <mutex>

#include "base/per_process.h"
#include "base/text/format.h"
#include "driver/error.h"

namespace tracecup::graph {
namespace {

constexpr size_t kMebibyte = size_t{1} << 20U;
// As measured on an H100.
constexpr size_t kBytesOfNode = 2500;
constexpr size_t kBytesOfChain = 128 << 10;

constexpr size_t kPartOfDevice = 64;
constexpr size_t kSmallestBudget = 256 * kMebibyte;
constexpr size_t kLeftFree = 32 * kMebibyte;
constexpr size_t kLittleInUse = 16 * kMebibyte;
constexpr size_t kWorthReturning = 8 * kMebibyte;

struct Account {
  size_t inUse = 0;
  // Since memory was last returned.
  size_t mostInUse = 0;
};

struct Accounts {
  std::mutex mutex;
  std::map<CUdevice, Account> byDevice;
};

template <typename Use>
auto withAccount(CUdevice device, Use use) {
  auto& [mutex, byDevice] = perProcess<Accounts>();
  const std::lock_guard lock(mutex);
  return use(byDevice[device]);
}

size_t estimateFor(const Topology& top, bool isInChain) {
  size_t nodes = 0;
  size_t chains = 1;
  Topology::forEachNode(top, [&](const Topology::Node& node) {
    ++nodes;
    // Each root but the first begins a chain, each branch of a join ends one, and a node that is no
    // kernel splits one.
    if (node.dependencies.empty() && nodes > 1) ++chains;
    chains += std::max<size_t>(node.dependencies.size(), 1) - (node.kernel() != nullptr ? 1 : 0);
  });
  return 2 * nodes * kBytesOfNode + (isInChain ? 1 : 2) * chains * kBytesOfChain;
}

// The program's calls that allocate unseen, such as a launch with a deep stack, must find some.
void requireFree(size_t bytes, size_t free) {
  if (bytes + kLeftFree > free)
    throw Allowance::Exceeded("its GPU has too little free memory for an instrumented graph");
}

}  // namespace

bool mustSaveMemory(const Topology& top, CUdevice device) {
  size_t nodes = 0;
  Topology::forEachNode(top, [&](const Topology::Node& /*node*/) { ++nodes; });
  return nodes * kBytesOfNode < kBytesOfChain &&
         withAccount(device, [](Account& account) { return account.inUse > kLittleInUse; });
}

Allowance::Allowance(const Topology& top, bool isInChain, CUdevice device, bool isSpeculative)
    : device_(device), bytes_(estimateFor(top, isInChain)) {
  size_t free = 0;
  size_t total = 0;
  driver::check(driver::cuMemGetInfo(&free, &total));
  const size_t budget = std::max(total / kPartOfDevice, kSmallestBudget);
  withAccount(device, [&](Account& account) {
    if (account.inUse + bytes_ > (isSpeculative ? budget / 2 : budget)) {
      throw Exceeded(formatted("instrumented graphs would exceed their budget of {} MiB on its GPU",
                               budget / kMebibyte));
    }
    requireFree(bytes_, free);
    account.inUse += bytes_;
    account.mostInUse = std::max(account.mostInUse, account.inUse);
  });
}

Allowance::~Allowance() {
  withAccount(device_, [&](Account& account) { account.inUse -= bytes_; });
}

void requireRoomFor(const Topology& top) {
  size_t free = 0;
  size_t total = 0;
  driver::check(driver::cuMemGetInfo(&free, &total));
  requireFree(estimateFor(top, false), free);
}

bool hasMuchToReturn(CUdevice device) {
  return withAccount(device, [](Account& account) {
    return account.mostInUse - account.inUse >= kWorthReturning;
  });
}

// The driver frees the memory of destroyed graphs only when an allocation would fail. So one is
// made that must.
void returnMemory(CUdevice device) {
  constexpr size_t kMoreThanAnyGpuHas = size_t{1} << 44U;
  CUdeviceptr memory = 0;
  if (driver::cuMemAlloc(&memory, kMoreThanAnyGpuHas) == CUDA_SUCCESS) driver::cuMemFree(memory);
  withAccount(device, [](Account& account) { account.mostInUse = account.inUse; });
}

}  // namespace tracecup::graph
