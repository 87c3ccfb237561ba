#pragma once

#include <sys/types.h>

#include <cstdint>
#include <memory>

namespace tracecup::cli {

// A signal does not say whether it was sent to this process or to its whole group. So an idle
// process waits in the group, to see whether it gets the signal too. It ends with this one.
class SignalWitness {
 public:
  // 0 if there is none, and then nothing is seen.
  pid_t pid() const { return process_->pid(); }
  // Ask once for each time that this process gets the signal.
  bool hasSeen(int signal);
  // Call regularly. What it has seen without this process is forgotten by the second call.
  void forgetOld();

 private:
  class Process {
   public:
    Process();
    ~Process();
    Process(const Process&) = delete;
    Process& operator=(const Process&) = delete;

    pid_t pid() const { return pid_; }
    uint64_t pendingSignals() const;

   private:
    pid_t pid_ = 0;
    int input_ = -1;
  };

  void collect();

  std::unique_ptr<Process> process_ = std::make_unique<Process>();
  // What earlier witnesses saw, and nobody has asked about.
  uint64_t seen_ = 0;
};

}  // namespace tracecup::cli
