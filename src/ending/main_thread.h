#pragma once

namespace tracecup::ending {

// A process whose main thread calls pthread_exit ends with its last other thread. Ours would keep
// it alive, so from then on one of them looks out for that.
void watchMainThread();

}  // namespace tracecup::ending
