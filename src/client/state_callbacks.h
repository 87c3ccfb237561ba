// The STATE domain, which tells subscribers of the library's diagnostics.
#pragma once

namespace tracecup::client {

// Gives each subscriber the diagnostics that it has not had yet. They arise under locks and on the
// worker, so call this where a program's thread holds nothing of ours. Inside a callback it does
// nothing.
void sendStateCallbacks();

// Call after a subscriber has enabled something: it is owed the diagnostics from before it came.
void noteChangeOfSubscriber();

}  // namespace tracecup::client
