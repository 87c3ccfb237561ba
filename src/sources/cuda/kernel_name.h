#pragma once

#include "dispatch/site.h"

namespace tracecup::intercept {

// How to find `symbolName` for a function's callbacks. Null unless it launches a kernel.
decltype(Site::kernelName) kernelNameFinder(const ApiFunction& function);

}  // namespace tracecup::intercept
