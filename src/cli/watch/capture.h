#pragma once

#include <list>

#include "cli/watch/connection.h"

namespace tracecup::cli {

// The keeper's side of `tracecup capture`: it has the recorders switch, and passes their chunks on.
class Capture {
 public:
  Capture(Connection& caller, uint64_t duration) : caller_(&caller), duration_(duration) {}

  // False once the caller has gone, while the recorders switch back.
  bool isWanted() const { return caller_ != nullptr; }
  bool isFor(const Connection& caller) const { return caller_ == &caller; }
  void forward(Connection& recorder, const History::News& news);
  // Call before closed connections are destroyed. `isLast` if no more processes will come. Returns
  // whether it is over.
  bool advance(std::list<Connection>& connections, bool isLast);

 private:
  void finish(std::list<Connection>& connections);

  Connection* caller_;
  uint64_t duration_;
  uint64_t began_ = trace::now();
  // When the last of the recorders that were there at the start began to capture.
  uint64_t switched_ = began_;
  // When they were told to end. 0 until then.
  uint64_t ended_ = 0;
};

}  // namespace tracecup::cli
