// The checkpoints that exist. A handle's private pointer is a key here, so a stale or made-up one
// is an error and not a crash.
#pragma once

#include <memory>

#include "checkpoint/checkpoint.h"

namespace tracecup::checkpoint {

using Saved = std::shared_ptr<Checkpoint>;

// Returns its key, which is never null and never used again.
void* add(Saved saved);
// Null for an unknown key.
Saved find(void* key);
void remove(void* key);

void addLateLibraryToAll(const model::Module& library);

}  // namespace tracecup::checkpoint
