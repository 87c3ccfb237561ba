// The GPU memory that instrumented copies may take. The driver does not tell what one takes, so
// that is estimated.
#pragma once

#include <stdexcept>

#include "graph/structure/topology.h"

namespace tracecup::graph {

// Whether a graph should have its stamps in its own chain. For a small one a second chain costs as
// much memory as all the rest, which matters once there are many.
bool mustSaveMemory(const Topology& top, CUdevice device);

// One copy's part of its device's budget.
class Allowance {
 public:
  struct Exceeded : std::runtime_error {
    using std::runtime_error::runtime_error;
  };

  // Throws Exceeded or driver::Error. The context must be current. A copy that may never be
  // launched leaves half of the budget to those that are.
  Allowance(const Topology& top, bool isInChain, CUdevice device, bool isSpeculative);
  ~Allowance();
  Allowance(const Allowance&) = delete;
  Allowance& operator=(const Allowance&) = delete;

 private:
  CUdevice device_;
  size_t bytes_;
};

// For a graph that is to get stamps of its own. It throws as an Allowance does.
void requireRoomFor(const Topology& top);

// The driver keeps the memory of destroyed graphs until an allocation fails for lack of it.
// Whether that is worth causing on a device:
bool hasMuchToReturn(CUdevice device);
// Hold a timing::IdleContext.
void returnMemory(CUdevice device);

}  // namespace tracecup::graph
