// Gives notice before a signal ends the process.
//
// Our handler only ever stands in for a signal's default action, and then carries that out. The
// program is shown the default, since Python, for one, installs its handlers only over that.
#pragma once

#include "patch/hook.h"

namespace tracecup::ending {

// Before glibc 2.34, libpthread has a second sigaction that does the same.
patch::Hook hookForSigaction(const patch::FunctionCode& code);
// For when such a hook was refused.
void leaveSignalsAlone();
void standInForDefaults();
// For _exit and exec. It does not return if another thread is giving notice of a fatal signal.
void yieldToFatalSignal();

}  // namespace tracecup::ending
