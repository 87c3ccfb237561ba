#pragma once

#include "dispatch/site.h"

namespace tracecup::cuda {

// How to find `symbolName` for a function's callbacks. Null unless it launches a kernel.
decltype(dispatch::Site::kernelName) kernelNameFinder(const dispatch::ApiFunction& function);

}  // namespace tracecup::cuda
