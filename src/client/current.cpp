#include "client/current.h"

namespace tracecup::client {
namespace {

constinit thread_local ClientSlot slotOfThread = kClassicClient;
constinit thread_local unsigned depthOfThread = 0;

}  // namespace

ClientSlot currentSlot() { return slotOfThread; }

void setCurrentSlot(ClientSlot slot) { slotOfThread = slot; }

unsigned callbackDepth() { return depthOfThread; }

ActingAs::ActingAs(ClientSlot slot) : slot_(slotOfThread, slot) {}

InSubscriberCallback::InSubscriberCallback(ClientSlot slot)
    : slot_(slotOfThread, slot), depth_(depthOfThread, depthOfThread + 1) {}

}  // namespace tracecup::client
