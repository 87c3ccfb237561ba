// Finds the driver and every copy of the runtime in the process, and patches them. It never loads
// or starts either: that could change which driver the program gets.
#pragma once

#include "patch/shared_object.h"

namespace tracecup::loader {

// Patches what is mapped now, and arranges to look again whenever the program calls dlsym: nothing
// that dlopen loads is called from outside before that.
void attach();

// Looks again, for a client that is about to enable something. False if tracing cannot work
// because code cannot be patched; a diagnostic has said why.
bool prepareToTrace();

bool isCopyOfThisLibrary(const patch::SharedObject& module);

}  // namespace tracecup::loader
