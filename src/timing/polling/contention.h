// Follows which operations of a context are on the GPU together, and notes in each until when
// others may have held it back.
#pragma once

#include <array>
#include <vector>

#include "timing/polling/operation.h"

namespace tracecup::timing {

// For one thread at a time.
class Contention {
 public:
  explicit Contention(const Occupancy& occupancy) : occupancy_(occupancy) {}

  // Its stamp is next on its stream, and may be waiting for room.
  void noteStamp(const Operation& operation, Window since);
  // The scheduler got the operation at some time in `when`. Returns whether the GPU was crowded.
  bool noteHandover(Operation& operation, Window when);
  // For every operation, whether or not its handover was noted.
  void noteEnd(Operation& operation);

 private:
  struct Running {
    Operation* operation;
    Window handover;
    bool mayBeWaiting = false;
  };

  Room roomFor(const Running& running) const;
  bool mayBeBehindStamp(const Running& running) const;
  void markThoseThatMayWait(Window handover);
  bool mayHaveLostRoom(const Running& stamped) const;
  void noteWaitInQueue(Operation& operation) const;

  const Occupancy& occupancy_;
  std::vector<Running> running_;
  std::vector<const Operation*> awaitedStamps_;
  Load load_;
  // Until when there was a block for every SM.
  Nanoseconds latestCrowd_ = 0;
  Nanoseconds latestEnd_ = 0;
  Nanoseconds latestUploadEnd_ = 0;
  Nanoseconds latestDownloadEnd_ = 0;
};

}  // namespace tracecup::timing
