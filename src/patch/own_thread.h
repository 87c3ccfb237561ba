#pragma once

#include <functional>

namespace tracecup::patch {

// Starts a detached thread that takes none of the program's signals, and is not confined to the
// core of a pinned thread that starts it. Throws std::system_error.
void startOwnThread(const char* name, std::function<void()> body);

}  // namespace tracecup::patch
