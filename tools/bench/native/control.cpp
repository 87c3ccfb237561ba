#include "bench/native/control.h"

#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cstdio>

#include "bench/native/harness.h"

namespace tracecup::bench {
namespace {

// False if the other process has gone.
template <typename Value>
bool sendTo(int socket, Value value) {
  return send(socket, &value, sizeof value, MSG_NOSIGNAL) == sizeof value;
}

template <typename Value>
bool receiveFrom(int socket, Value& value) {
  return recv(socket, &value, sizeof value, MSG_WAITALL) == sizeof value;
}

[[noreturn]] void serve(int socket, const std::function<Control::Timer()>& prepare) try {
  const Control::Timer timer = prepare();
  const OnOneCore pinned;
  for (size_t work = 0; receiveFrom(socket, work) && sendTo(socket, timer(work));) {
  }
  _exit(0);
} catch (const std::exception& error) {
  std::fprintf(stderr, "tracecup_bench: %s\n", error.what());
  _exit(1);
}

}  // namespace

Control::Control(const std::function<Timer()>& prepare) {
  OnOneCore::core();  // Chosen now, so that both processes use it.
  std::array<int, 2> ends{};
  check(socketpair(AF_UNIX, SOCK_STREAM, 0, ends.data()));
  process_ = fork();
  check(process_ < 0);
  socket_ = ends[process_ == 0 ? 0 : 1];
  close(ends[process_ == 0 ? 1 : 0]);
  if (process_ == 0) serve(socket_, prepare);
}

Control::~Control() {
  close(socket_);
  waitpid(process_, nullptr, 0);
}

double Control::time(size_t work) const {
  double time = 0;
  if (!sendTo(socket_, work) || !receiveFrom(socket_, time))
    throw std::runtime_error("the control process failed");
  return time;
}

}  // namespace tracecup::bench
