// Threads cache what they know of handles, and the driver reuses a handle once its object has gone.
// A cache notes the epoch in which it was filled, and is stale in any other.
#pragma once

#include <cstdint>

namespace tracecup::model {

// Of contexts, modules and functions.
uint64_t handleEpoch();
uint64_t streamEpoch();
// Of the attributes of functions.
uint64_t attributeEpoch();

void noteContextCreatedOrDestroyed();
void noteAttributesMayHaveChanged();

// Hold this across a call that destroys a module or a stream. The epoch changes before the call,
// for a thread that gets the same handle at once, and after it, for one that cached it meanwhile.
class Destruction {
 public:
  enum class Of : uint8_t { kModule, kStream };

  explicit Destruction(Of what);
  ~Destruction();
  Destruction(const Destruction&) = delete;
  Destruction& operator=(const Destruction&) = delete;

 private:
  void advanceEpoch() const;

  Of what_;
};

}  // namespace tracecup::model
