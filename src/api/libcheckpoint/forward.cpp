// libcheckpoint.so. The main library does the work, since it is the one that sees allocations.
#include <cupti_checkpoint.h>

using NV::Cupti::Checkpoint::CUpti_Checkpoint;

// Both libraries export the same names, so the main library's are reached by their version.
#define TRACECUP_FORWARD(name)                                              \
  extern "C" CUptiResult main_##name(CUpti_Checkpoint* handle);             \
  __asm__(".symver main_" #name ", " #name "@" TRACECUP_SONAME);            \
  CUptiResult NV::Cupti::Checkpoint::name(CUpti_Checkpoint* const handle) { \
    return main_##name(handle);                                             \
  }

TRACECUP_FORWARD(cuptiCheckpointSave)
TRACECUP_FORWARD(cuptiCheckpointRestore)
TRACECUP_FORWARD(cuptiCheckpointFree)
