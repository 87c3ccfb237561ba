#include "recorder/keeper_link.h"

#include <poll.h>

#include <system_error>

namespace tracecup::recorder {
namespace {

constexpr size_t kMostBacklog = 16U << 20U;
constexpr int kMillisecondsToGreet = 100;
constexpr int kMillisecondsToFinish = 1000;

}  // namespace

bool KeeperLink::isConnected() {
  if (socket_ && !identity_.holds()) {
    socket_.release();
    hasLostConnection_ = true;
  }
  return static_cast<bool>(socket_);
}

bool KeeperLink::isBroken() {
  const std::lock_guard lock(mutex_);
  return !isConnected();
}

bool KeeperLink::hasBacklog() {
  const std::lock_guard lock(mutex_);
  return !backlog_.empty();
}

void KeeperLink::closeInChild() {
  if (isConnected()) socket_ = {};
}

void KeeperLink::prepare(trace::Writer& /*writer*/) try {
  const std::lock_guard lock(mutex_);
  if (isConnected()) return;
  backlog_.clear();
  // The next attempt then begins a series.
  if (std::exchange(hasLostConnection_, false))
    throw std::runtime_error("the connection to tracecup watch was closed");
  socket_ = watch::Socket::connectTo(name_, {watch::Request::kRecorder});
  identity_ = DescriptorIdentity(socket_.descriptor());
} catch (const std::system_error& error) {
  isGone_ = error.code().value() == ECONNREFUSED || error.code().value() == EACCES;
  throw;
}

void KeeperLink::sendBacklog() {
  if (backlog_.empty() || !isConnected()) return;
  if (const std::optional<size_t> sent = socket_.send(backlog_)) {
    backlog_.erase(0, *sent);
  } else {
    socket_ = {};
    hasLostConnection_ = true;
  }
}

void KeeperLink::write(std::string_view chunks) {
  const std::lock_guard lock(mutex_);
  if (backlog_.size() > kMostBacklog) throw std::runtime_error("tracecup watch is not keeping up");
  backlog_ += chunks;
  sendBacklog();
}

void KeeperLink::finishWriting() {
  const std::lock_guard lock(mutex_);
  while (!backlog_.empty() && isConnected() && socket_.await(POLLOUT, kMillisecondsToFinish))
    sendBacklog();
}

void KeeperLink::awaitGreeting() {
  const std::lock_guard lock(mutex_);
  if (isConnected()) socket_.await(POLLIN, kMillisecondsToGreet);
}

std::string KeeperLink::exchange() {
  const std::lock_guard lock(mutex_);
  sendBacklog();
  std::string commands;
  if (isConnected() && !socket_.receive(commands)) {
    socket_ = {};
    hasLostConnection_ = true;
  }
  return commands;
}

}  // namespace tracecup::recorder
