#include "watch/socket.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <sys/un.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstddef>
#include <system_error>

namespace tracecup::watch {
namespace {

struct Address {
  explicit Address(const std::string& name)
      : size(offsetof(sockaddr_un, sun_path) + 1 +
             name.copy(&address.sun_path[1], sizeof address.sun_path - 1)) {}
  const sockaddr* get() const { return reinterpret_cast<const sockaddr*>(&address); }

  sockaddr_un address{AF_UNIX};
  socklen_t size;
};

[[noreturn]] void fail(int error) {
  throw std::system_error(error, std::generic_category(), "cannot reach tracecup watch");
}

bool mayTryAgain() { return errno == EAGAIN || errno == EINTR; }

}  // namespace

Socket Socket::make() {
  const Socket made(socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0));
  // It must not take the place of a standard stream that the program has closed.
  Socket moved(made ? fcntl(made.descriptor_, F_DUPFD_CLOEXEC, STDERR_FILENO + 1) : -1);
  if (!moved) fail(errno);
  return moved;
}

Socket Socket::listenAt(const std::string& name) {
  Socket listener = make();
  const Address address(name);
  if (bind(listener.descriptor_, address.get(), address.size) != 0 ||
      listen(listener.descriptor_, SOMAXCONN) != 0)
    throw std::system_error(errno, std::generic_category(), "cannot make a local socket");
  return listener;
}

Socket Socket::connectTo(const std::string& name, Request request) {
  Socket made = make();
  const Address address(name);
  if (connect(made.descriptor_, address.get(), address.size) != 0) fail(errno);
  const uid_t listener = made.peer().uid;
  if (listener != geteuid() && listener != 0 && geteuid() != 0) fail(EACCES);
  if (made.send({reinterpret_cast<const char*>(&request), sizeof request}) != sizeof request)
    fail(ECONNRESET);
  return made;
}

Socket::~Socket() {
  if (descriptor_ >= 0) close(descriptor_);
}

Socket Socket::accept() const {
  Socket accepted(accept4(descriptor_, nullptr, nullptr, SOCK_NONBLOCK | SOCK_CLOEXEC));
  const uid_t user = accepted.peer().uid;
  return user == geteuid() || user == 0 ? std::move(accepted) : Socket();
}

ucred Socket::peer() const {
  ucred credentials{0, static_cast<uid_t>(-1)};
  socklen_t size = sizeof credentials;
  getsockopt(descriptor_, SOL_SOCKET, SO_PEERCRED, &credentials, &size);
  return credentials;
}

std::optional<size_t> Socket::send(std::string_view bytes) const {
  const ssize_t sent = ::send(descriptor_, bytes.data(), bytes.size(), MSG_NOSIGNAL);
  if (sent >= 0) return sent;
  return mayTryAgain() ? std::optional<size_t>(0) : std::nullopt;
}

bool Socket::receive(std::string& bytes) const {
  int waiting = 0;
  ioctl(descriptor_, FIONREAD, &waiting);
  const size_t had = bytes.size();
  bytes.resize(had + std::max(waiting, 1));
  const ssize_t received = recv(descriptor_, &bytes[had], bytes.size() - had, 0);
  const bool isOpen = received > 0 || (received < 0 && mayTryAgain());
  bytes.resize(had + std::max<ssize_t>(received, 0));
  return isOpen;
}

bool Socket::await(short events, int milliseconds) const {
  pollfd wanted{descriptor_, events};
  return poll(&wanted, 1, milliseconds) != 0;
}

}  // namespace tracecup::watch
