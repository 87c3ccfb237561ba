#include "client/client.h"

#include <array>
#include <atomic>

#include "client/outbox.h"
#include "delivery/lifetime.h"
#include "dispatch/gates.h"
#include "loader/attach.h"

namespace tracecup::api {
namespace {

// 0 marks a free slot, except for the classic client's, which is never free.
constinit std::array<std::atomic<TracecupClient>, kMaxClients> handles{};
constinit std::atomic<TracecupClient> lastHandle = 0;

}  // namespace

std::optional<Client> Client::create() {
  for (ClientSlot slot = kClassicClient + 1; slot < kMaxClients; ++slot) {
    TracecupClient free = 0;
    if (handles[slot].compare_exchange_strong(free, ++lastHandle)) return Client(slot);
  }
  return std::nullopt;
}

std::optional<Client> Client::fromHandle(TracecupClient handle) {
  for (ClientSlot slot = 0; slot < kMaxClients; ++slot) {
    if (handles[slot] == handle) return Client(slot);
  }
  return std::nullopt;
}

TracecupClient Client::handle() const { return handles[slot_]; }

void Client::finalize() const {
  subscriber().unsubscribe();
  recording().disableAll();
  intercept::updateGates();
  activity::flush(slot_, true);
  recording().reset();
  intercept::updateGates();
  // For a buffer that another thread's last record asked for meanwhile.
  activity::Outbox::of(slot_).flush(0);
  activity::Outbox::of(slot_).takeDroppedCount();
}

void Client::destroy() const {
  finalize();
  if (currentClient == slot_) currentClient = kClassicClient;
  handles[slot_] = 0;
}

CUptiResult prepareToEnable() {
  return intercept::prepareToTrace() ? CUPTI_SUCCESS : CUPTI_ERROR_INSUFFICIENT_PRIVILEGES;
}

}  // namespace tracecup::api
