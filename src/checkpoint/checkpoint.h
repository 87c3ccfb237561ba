#pragma once

#include <mutex>
#include <optional>

#include "checkpoint/inventory.h"
#include "checkpoint/late_variables.h"
#include "checkpoint/storage.h"

namespace tracecup::checkpoint {

struct Options {
  Reserves reserves;
  bool allowsOverwrite = false;
  bool restoresOnlyChanges = false;
};

// A copy of one context's memory. Both operations wait for the context's work and for their own,
// and throw Refusal or driver::Error.
class Checkpoint {
 public:
  Checkpoint(const model::Context& context, const Options& options)
      : context_(context), options_(options) {}

  const model::Context& context() const { return context_; }
  const Options& options() const { return options_; }

  void save();
  void restore();
  // For a library of the program's own that has just been loaded. A failure gets a diagnostic.
  void addLateLibrary(const model::Module& library);

 private:
  void requireUsableContext() const;

  const model::Context& context_;
  const Options options_;
  std::mutex mutex_;
  std::optional<Storage> storage_;
  // Nothing unless the storage holds a whole copy.
  std::optional<Inventory> saved_;
  std::vector<LateVariables> late_;
  // Found at the first restore after a save, and then relied on.
  std::optional<std::vector<Piece>> changes_;
};

}  // namespace tracecup::checkpoint
