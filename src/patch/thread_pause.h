// A jump overwrites several short instructions, and another thread may be between two of them.
// So the other threads are parked in a signal handler while code changes, and one that was in the
// middle of a prologue resumes in the moved copy of it.
//
// A thread that sleeps in a system call is in no prologue, and is left alone: a signal would end
// its sleep early, which the program could see.
#pragma once

#include <functional>
#include <span>

#include "patch/arch.h"

namespace tracecup::patch {

// `change` must not allocate or lock, since a parked thread may hold any lock. Returns false if a
// running thread could not be parked; `change` has run all the same. One caller at a time.
bool withOtherThreadsParked(std::span<const arch::MovedInstruction> moved,
                            const std::function<void()>& change);

}  // namespace tracecup::patch
