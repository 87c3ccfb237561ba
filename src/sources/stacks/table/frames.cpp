#include "sources/stacks/table/frames.h"

#include <array>
#include <atomic>
#include <memory>
#include <mutex>

#include "base/diagnostics.h"
#include "base/per_process.h"

namespace tracecup::stacks {
namespace {

constexpr size_t kFramesInBlock = 1024;
constexpr size_t kMostFrames = size_t{1} << 20U;

struct Table {
  std::mutex mutex;
  std::unordered_map<uint64_t, StackId> byHash;
  std::array<std::unique_ptr<std::array<TracecupFrame, kFramesInBlock>>,
             kMostFrames / kFramesInBlock>
      blocks;
  // The frames up to this are complete.
  std::atomic<StackId> last = 0;
};

constinit std::atomic<uint64_t> epoch = 0;

}  // namespace

StackId push(const TracecupFrame& frame) {
  uint64_t hash = mix(mix(frame.kind + 1, frame.caller), frame.place);
  for (const char* text : {frame.function, frame.file})
    hash = mix(hash, reinterpret_cast<uintptr_t>(text));
  auto& [mutex, byHash, blocks, last] = perProcess<Table>();
  const std::lock_guard lock(mutex);
  if (const auto known = byHash.find(hash); known != byHash.end()) return known->second;
  const StackId id = last + 1;
  if (id == kMostFrames) {
    warn(diagnostic::kStackLost, "new call stacks are left out, since a million frames are known");
    return 0;
  }
  auto& block = blocks.at(id / kFramesInBlock);
  if (!block) block = std::make_unique<std::array<TracecupFrame, kFramesInBlock>>();
  block->at(id % kFramesInBlock) = frame;
  byHash[hash] = id;
  return last = id;
}

const TracecupFrame* frameOf(StackId id) {
  const Table& table = perProcess<Table>();
  if (id == 0 || id > table.last) return nullptr;
  return &table.blocks.at(id / kFramesInBlock)->at(id % kFramesInBlock);
}

void forgetAddresses() { ++epoch; }
uint64_t addressEpoch() { return epoch; }

}  // namespace tracecup::stacks
