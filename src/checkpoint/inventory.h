#pragma once

#include <vector>

#include "checkpoint/region.h"
#include "model/allocation.h"
#include "model/module.h"

namespace tracecup::checkpoint {

// Those that cannot be found get a diagnostic.
std::vector<Region> variableRegions(const model::Module& module, const model::Context& context);

// All the memory of a context that the public API can reach, at one moment. Use it with that
// context current.
class Inventory {
 public:
  // What it has to leave out gets a diagnostic. Throws Refusal if it cannot know what there is.
  explicit Inventory(const model::Context& context);

  // Those on the device come first.
  const std::vector<Region>& regions() const { return regions_; }

  // Throws Refusal if some of it has gone since.
  void requireIntact() const;

 private:
  void add(const model::Allocation& allocation);
  void addArray(CUarray array);
  void add(const model::Module& module);

  const model::Context* context_;
  std::vector<Region> regions_;
  std::vector<model::Allocation> allocations_;
  // Only those that have variables.
  std::vector<model::Module> modules_;
};

}  // namespace tracecup::checkpoint
