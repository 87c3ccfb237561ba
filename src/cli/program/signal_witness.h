#pragma once

#include <sys/types.h>

#include <cstdint>

namespace tracecup::cli {

// A signal does not say whether it was sent to this process or to its whole group. So an idle
// process waits in the group, to see whether it gets the signal too. It ends with this one.
class SignalWitness {
 public:
  SignalWitness() { start(); }
  ~SignalWitness() { stop(); }
  SignalWitness(const SignalWitness&) = delete;
  SignalWitness& operator=(const SignalWitness&) = delete;

  // 0 if there is none, and then nothing is seen.
  pid_t pid() const { return pid_; }
  // Ask once for each time that this process gets the signal.
  bool hasSeen(int signal);
  // Call regularly. What it has seen without this process is forgotten by the second call.
  void forgetOld();

 private:
  void start();
  void stop();
  void collect();
  uint64_t pendingSignals() const;

  pid_t pid_ = 0;
  int input_ = -1;
  // What earlier witnesses saw, and nobody has asked about.
  uint64_t seen_ = 0;
};

}  // namespace tracecup::cli
