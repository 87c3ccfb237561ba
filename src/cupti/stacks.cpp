// The functions of tracecup.h about call stacks.
#include "client/client.h"
#include "cupti/guarded.h"
#include "dispatch/gates.h"
#include "sources/stacks/python/interpreter.h"
#include "sources/stacks/source.h"
#include "sources/stacks/table/frames.h"

using namespace tracecup;
using namespace tracecup::cupti;

CUptiResult tracecupSetStacks(unsigned flags, uint64_t samplePeriod, const char** problem) {
  return guarded([&] {
    constexpr unsigned kAll = TRACECUP_STACKS_OF_CALLS | TRACECUP_STACKS_OF_NODES |
                              TRACECUP_STACKS_NATIVE | TRACECUP_STACKS_ONLY_LIBRARIES;
    const bool isPeriod =
        samplePeriod == 0 || (samplePeriod >= 100 * kMicrosecond && samplePeriod <= kSecond);
    if ((flags & ~kAll) != 0 || !isPeriod) return CUPTI_ERROR_INVALID_PARAMETER;
    client::ActivityState& activity = client::Client::current().activity;
    if (activity.layouts != nullptr) return CUPTI_ERROR_NOT_COMPATIBLE;
    const char* found = stacks::python::findInterpreter();
    if (problem != nullptr) *problem = found;
    dispatch::addSource(stacks::source());
    activity.stacks = flags;
    activity.samplePeriod = static_cast<Nanoseconds>(samplePeriod);
    dispatch::updateGates();
    return CUPTI_SUCCESS;
  });
}

CUptiResult tracecupGetFrame(uint32_t stack, TracecupFrame* frame) {
  return guarded([&] {
    const TracecupFrame* found = stacks::frameOf(stack);
    if (found == nullptr || frame == nullptr) return CUPTI_ERROR_INVALID_PARAMETER;
    *frame = *found;
    return CUPTI_SUCCESS;
  });
}
