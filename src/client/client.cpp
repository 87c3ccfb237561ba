#include "client/client.h"

#include <algorithm>
#include <array>

#include "client/current.h"

namespace tracecup::client {
namespace {

template <size_t... Slots>
constexpr std::array<Client, kMaxClients> clientsIn(std::index_sequence<Slots...> /*slots*/) {
  return {Client(Slots)...};
}

constinit std::array clients = clientsIn(std::make_index_sequence<kMaxClients>());
constinit std::atomic<size_t> slotsEverUsed = 1;
constinit std::atomic<TracecupClient> lastHandle = 0;

}  // namespace

std::span<Client> Client::all() { return {clients.data(), slotsEverUsed}; }

Client& Client::at(ClientSlot slot) { return clients[slot]; }

Client& Client::current() { return clients[currentSlot()]; }

Client* Client::create(bool isOfSubscription) {
  for (Client& client : std::span(clients).subspan(kClassicClient + 1)) {
    TracecupClient free = 0;
    if (!client.handle_.compare_exchange_strong(free, ++lastHandle)) continue;
    client.isOfSubscription_ = isOfSubscription;
    for (size_t used = slotsEverUsed; used <= client.slot();)
      slotsEverUsed.compare_exchange_weak(used, client.slot() + 1);
    return &client;
  }
  return nullptr;
}

ClientSet Client::peers() const {
  if (slot() != kClassicClient && !isOfSubscription()) return ClientSet(slot());
  ClientSet peers(kClassicClient);
  for (const Client& client : all()) {
    if (client.isOfSubscription()) peers.insert(client.slot());
  }
  return peers;
}

Client* Client::fromHandle(TracecupClient handle) {
  auto* found = std::ranges::find(clients, handle, &Client::handle);
  return found != clients.end() ? found : nullptr;
}

Client* Client::fromSubscription(CUpti_SubscriberHandle handle) {
  for (Client& client : all()) {
    if (handle != nullptr && client.subscriber.handle() == handle) return &client;
  }
  return nullptr;
}

void Client::release() {
  if (currentSlot() == slot()) setCurrentSlot(kClassicClient);
  isOfSubscription_ = false;
  handle_ = 0;
}

bool anySubscriberWants(CUpti_CallbackDomain domain, CUpti_CallbackId id) {
  return std::ranges::any_of(
      Client::all(), [&](const Client& client) { return client.subscriber.wants(domain, id); });
}

void notifyAll(CUpti_CallbackDomain domain, CUpti_CallbackId id, const void* data) {
  for (const Client& client : Client::all())
    client.subscriber.notify(client.subscriber.handle(), domain, id, data);
}

}  // namespace tracecup::client
