// Unix sockets in the abstract namespace, which leave no file behind. Anyone can connect to one, so
// each side checks who the other is.
#pragma once

#include <sys/socket.h>

#include <optional>
#include <string>
#include <utility>

#include "watch/protocol.h"

namespace tracecup::watch {

// It never blocks, and never raises SIGPIPE.
class Socket {
 public:
  // These two throw std::system_error. The second does so too if another user is listening, unless
  // one of the two is root.
  static Socket listenAt(const std::string& name);
  static Socket connectTo(const std::string& name, Request request);

  Socket() = default;
  Socket(Socket&& other) noexcept : descriptor_(other.release()) {}
  Socket& operator=(Socket other) noexcept {
    std::swap(descriptor_, other.descriptor_);
    return *this;
  }
  ~Socket();

  explicit operator bool() const { return descriptor_ >= 0; }
  int descriptor() const { return descriptor_; }
  // Without closing it.
  int release() { return std::exchange(descriptor_, -1); }

  // Empty if nobody is waiting, or if that is neither this user nor root.
  Socket accept() const;
  ucred peer() const;
  // How many bytes were taken. Nothing if the other side has gone.
  std::optional<size_t> send(std::string_view bytes) const;
  // Appends some of what has arrived. False once the other side has gone, and all has been read.
  bool receive(std::string& bytes) const;
  // For POLLIN or POLLOUT. False if the time runs out.
  bool await(short events, int milliseconds) const;

 private:
  explicit Socket(int descriptor) : descriptor_(descriptor) {}
  static Socket make();

  int descriptor_ = -1;
};

}  // namespace tracecup::watch
