// The functions that the recorder calls, as pointers that hide the global names. The linker would
// bind those to NVIDIA's library in a program that had loaded it before tracecup's. The recorder
// also runs on NVIDIA's library alone, where tracecup's own functions are null.
#pragma once

#include <cupti.h>
#include <tracecup/tracecup.h>

#define TRACECUP_FOR_EACH_FUNCTION(DO)       \
  DO(cuptiActivityDisable)                   \
  DO(cuptiActivityEnable)                    \
  DO(cuptiActivityEnableAndDump)             \
  DO(cuptiActivityEnableDriverApi)           \
  DO(cuptiActivityEnableRuntimeApi)          \
  DO(cuptiActivityFlushAll)                  \
  DO(cuptiActivityGetNextRecord)             \
  DO(cuptiActivityGetNumDroppedRecords)      \
  DO(cuptiActivityRegisterCallbacks)         \
  DO(cuptiActivityRegisterTimestampCallback) \
  DO(cuptiEnableCallback)                    \
  DO(cuptiEnableDomain)                      \
  DO(cuptiGetCallbackName)                   \
  DO(cuptiGetResultString)                   \
  DO(cuptiGetTimestamp)                      \
  DO(cuptiSetThreadIdType)                   \
  DO(cuptiSubscribe)                         \
  DO(tracecupCreateClient)                   \
  DO(tracecupDestroyClient)                  \
  DO(tracecupEnableNvtxPayloads)             \
  DO(tracecupFlushQuietly)                   \
  DO(tracecupGetDiagnostic)                  \
  DO(tracecupGetDiagnosticId)                \
  DO(tracecupGetErrorBound)                  \
  DO(tracecupGetFrame)                       \
  DO(tracecupGetUnfinishedWork)              \
  DO(tracecupSetCurrentClient)               \
  DO(tracecupSetEndCallback)                 \
  DO(tracecupSetOption)                      \
  DO(tracecupSetStacks)

namespace tracecup::recorder {

// NOLINTNEXTLINE(bugprone-macro-parentheses): it is a name.
#define TRACECUP_DECLARE(name) inline constinit decltype(&::name) name = nullptr;
TRACECUP_FOR_EACH_FUNCTION(TRACECUP_DECLARE)
#undef TRACECUP_DECLARE

// Sets them. It comes before all else.
void bindLibrary();

}  // namespace tracecup::recorder
