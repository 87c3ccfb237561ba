// A second process that loads no library. It times the same work in turns with this one, so that a
// change in the machine's speed falls on both.
#pragma once

#include <sys/types.h>

#include <functional>

namespace tracecup::bench {

class Control {
 public:
  using Timer = std::function<double(size_t work)>;

  // Call before CUDA starts. The new process calls `prepare`, and answers with what that returns.
  explicit Control(const std::function<Timer()>& prepare);
  ~Control();
  Control(const Control&) = delete;
  Control& operator=(const Control&) = delete;

  double time(size_t work) const;

 private:
  int socket_ = -1;
  pid_t process_ = -1;
};

}  // namespace tracecup::bench
