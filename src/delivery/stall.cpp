#include "delivery/stall.h"

#include "base/diagnostics.h"
#include "delivery/producer.h"

namespace tracecup::delivery {

Stall::~Stall() {
  try {
    finish([](const auto& envelope, auto record) { Producer::current().add(envelope, record); });
  } catch (const std::bad_alloc&) {
    warn(diagnostic::kOutOfMemory, "an OVERHEAD record was lost, because memory ran out");
  }
}

}  // namespace tracecup::delivery
