// Watches for the ways in which a process can end without running its exit handlers.
#pragma once

namespace tracecup::ending {

// Patches _exit, exec and sigaction, once. That is safest before any thread has started.
void patchEndings();
// From now on, this process gives notice. Throws std::system_error.
void watchEndings();

}  // namespace tracecup::ending
