#include "client/client.h"

#include <algorithm>
#include <array>

#include "client/current.h"

namespace tracecup::client {
namespace {

constinit std::array<Client, kMaxClients> clients{Client(0), Client(1), Client(2), Client(3)};
constinit std::atomic<TracecupClient> lastHandle = 0;

}  // namespace

std::span<Client, kMaxClients> Client::all() { return clients; }

Client& Client::current() { return clients[currentSlot()]; }

Client* Client::create() {
  for (Client& client : all().subspan(kClassicClient + 1)) {
    TracecupClient free = 0;
    if (client.handle_.compare_exchange_strong(free, ++lastHandle)) return &client;
  }
  return nullptr;
}

Client* Client::fromHandle(TracecupClient handle) {
  auto* found = std::ranges::find(clients, handle, &Client::handle);
  return found != clients.end() ? found : nullptr;
}

Client* Client::fromSubscription(CUpti_SubscriberHandle handle) {
  for (Client& client : clients) {
    if (handle != nullptr && client.subscriber.handle() == handle) return &client;
  }
  return nullptr;
}

void Client::release() {
  if (currentSlot() == slot()) setCurrentSlot(kClassicClient);
  handle_ = 0;
}

bool anySubscriberWants(CUpti_CallbackDomain domain, CUpti_CallbackId id) {
  return std::ranges::any_of(
      clients, [&](const Client& client) { return client.subscriber.wants(domain, id); });
}

void notifyAll(CUpti_CallbackDomain domain, CUpti_CallbackId id, const void* data) {
  for (const Client& client : clients)
    client.subscriber.notify(client.subscriber.handle(), domain, id, data);
}

}  // namespace tracecup::client
