// Gives notice before a signal ends the process.
//
// Our handler only ever stands in for a signal's default action, and then carries that out. The
// program is shown the default, since Python, for one, installs its handlers only over that.
#pragma once

#include "patch/hook.h"

namespace tracecup::ending {

patch::Hook hookForSigaction(const patch::FunctionCode& code);
// Does nothing unless that hook has been installed.
void standInForDefaults();

}  // namespace tracecup::ending
