// The stack from which each call is made.
#pragma once

#include <string_view>

#include "dispatch/source.h"

namespace tracecup::stacks {

const dispatch::Source& source();

// PyTorch runs a backward pass on threads of its own, while the caller waits in this function of
// libtorch_cpu.so. noteBackwardCall() must run before it.
inline constexpr std::string_view kBackwardFunction = "_ZN5torch8autograd6Engine7executeE";
void noteBackwardCall() noexcept;

}  // namespace tracecup::stacks
