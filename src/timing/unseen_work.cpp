#include "timing/unseen_work.h"

#include <atomic>

namespace tracecup::timing {
namespace {

constinit std::atomic<uint64_t> epochOfUnseenWork = 1;

}  // namespace

void noteUnseenWork() { ++epochOfUnseenWork; }

uint64_t unseenWorkEpoch() { return epochOfUnseenWork; }

}  // namespace tracecup::timing
