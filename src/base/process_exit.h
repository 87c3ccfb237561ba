#pragma once

namespace tracecup {

// From the call of exit() on. Any of a client's static objects may have been destroyed by then, so
// the client is called only from the program's own CUDA, NVTX and CUPTI calls.
bool processIsExiting();

void noteProcessExit();

}  // namespace tracecup
