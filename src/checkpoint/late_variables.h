#pragma once

#include <cstddef>
#include <vector>

#include "checkpoint/region.h"
#include "model/module.h"

namespace tracecup::checkpoint {

// The runtime gives the driver a module only when the program first uses it. To the program its
// variables were there all along, so one that arrives after a save is restored to its first values.
class LateVariables {
 public:
  // Call before anything has used the library. Throws driver::Error.
  LateVariables(const model::Module& library, const model::Context& context);

  // Queues the copies in the current context, unless the library has been unloaded.
  void restore() const;

 private:
  struct Copy {
    Region region;
    std::vector<std::byte> bytes;
  };

  model::Module library_;
  std::vector<Copy> copies_;
};

}  // namespace tracecup::checkpoint
