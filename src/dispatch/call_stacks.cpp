#include "dispatch/call_stacks.h"

#include <atomic>

#include "model/stream.h"

namespace tracecup::dispatch {
namespace {

struct StackWishes {
  std::atomic<uint32_t (*)()> read = nullptr;
  std::atomic<ClientSet> ofCalls;
  std::atomic<bool> ofNodes = false;
};
constinit StackWishes stackWishes;

}  // namespace

bool setStackReader(uint32_t (*read)(), ClientSet ofCalls, bool ofNodes) {
  stackWishes.read = read;
  stackWishes.ofCalls = ofCalls;
  stackWishes.ofNodes = ofNodes;
  return ofNodes && model::anyCaptureIsUnderWay();
}

bool nodesKeepStacks() { return stackWishes.ofNodes; }
ClientSet clientsWithStacks() { return stackWishes.ofCalls; }

uint32_t stackForCall(tables::Effects effects) {
  using enum tables::Effect;
  if (!effects.hasAny({kSubmits, kOrders, kBlocks, kAllocates, kEditsGraph})) return 0;
  const bool isWanted =
      !clientsWithStacks().isEmpty() ||
      (nodesKeepStacks() && (effects.has(kEditsGraph) || model::anyCaptureIsUnderWay()));
  return isWanted ? stackWishes.read.load()() : 0;
}

}  // namespace tracecup::dispatch
