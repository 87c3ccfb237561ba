// The recorder is a library of its own, which lies beside this one.
#pragma once

namespace tracecup::cupti {

// Returns its handle for dlsym. Null, with a diagnostic, if it cannot be loaded.
void* loadRecorder();

}  // namespace tracecup::cupti
