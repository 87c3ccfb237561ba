// The kinds of diagnostic. Tools match on these names, so a name never changes.
#pragma once

namespace tracecup {

struct DiagnosticId {
  const char* name;
};

namespace diagnostic {

// An environment variable has a value that is not allowed.
inline constexpr DiagnosticId kBadSetting{"bad-setting"};
// A client has asked for something that tracecup does not have.
inline constexpr DiagnosticId kNotSupported{"not-supported"};
// Some of CUDA's entry points could not be patched, so their calls are not seen.
inline constexpr DiagnosticId kCannotPatch{"cannot-patch"};
// Another thread may have been inside an entry point as it was patched.
inline constexpr DiagnosticId kPatchRace{"patch-race"};
// A copy of the runtime is not traced, or only in part. Its driver calls are.
inline constexpr DiagnosticId kUnknownRuntime{"unknown-runtime"};
// The driver lacks a function that tracing needs.
inline constexpr DiagnosticId kOldDriver{"old-driver"};
// CUDA cannot start.
inline constexpr DiagnosticId kNoGpu{"no-gpu"};
// TRACECUP_OUTPUT is set, but the recorder could not be loaded.
inline constexpr DiagnosticId kNoRecorder{"no-recorder"};
// Some GPU work has no record.
inline constexpr DiagnosticId kUntracedWork{"untraced-work"};
// Records were made, and lost. The count is theirs.
inline constexpr DiagnosticId kRecordsDropped{"records-dropped"};
// Delivery is held up, or has no thread.
inline constexpr DiagnosticId kDeliveryLate{"delivery-late"};
// A buffer callback threw an exception.
inline constexpr DiagnosticId kClientThrew{"client-threw"};
// GPU work is recorded without times.
inline constexpr DiagnosticId kNoTimes{"no-times"};
// Estimates are a real part of some kernels' time.
inline constexpr DiagnosticId kEstimatedTimes{"estimated-times"};
// Times may be on another clock than the client expects.
inline constexpr DiagnosticId kClockChanged{"clock-changed"};
// A graph's nodes have no records.
inline constexpr DiagnosticId kGraphTimedWhole{"graph-timed-whole"};
// Some callbacks of graphs or nodes were not made.
inline constexpr DiagnosticId kGraphCallbacksMissing{"graph-callbacks-missing"};
// A graph may not behave as it would untraced.
inline constexpr DiagnosticId kGraphChanged{"graph-changed"};
// A module's variables have no MEMORY2 records.
inline constexpr DiagnosticId kVariablesMissing{"variables-missing"};
// A name is cut, or replaced by a placeholder.
inline constexpr DiagnosticId kNameLost{"name-lost"};
// An NVTX range or name is left out.
inline constexpr DiagnosticId kAnnotationLost{"annotation-lost"};
// XLA's annotations go to NVTX, and not to JAX's own profile.
inline constexpr DiagnosticId kAnnotationsDiverted{"annotations-diverted"};
// Some call stacks or samples are left out.
inline constexpr DiagnosticId kStackLost{"stack-lost"};
// A checkpoint leaves some memory out.
inline constexpr DiagnosticId kCheckpointIncomplete{"checkpoint-incomplete"};
// A checkpoint restores more than it needs to.
inline constexpr DiagnosticId kCheckpointSlow{"checkpoint-slow"};
// A checkpoint was not saved or restored.
inline constexpr DiagnosticId kCheckpointRefused{"checkpoint-refused"};
// The host's memory ran out.
inline constexpr DiagnosticId kOutOfMemory{"out-of-memory"};
// One of tracecup's own calls of the driver failed.
inline constexpr DiagnosticId kDriverCallFailed{"driver-call-failed"};
// An error that tracecup did not expect.
inline constexpr DiagnosticId kInternalError{"internal-error"};
// Further messages are only counted.
inline constexpr DiagnosticId kTooManyDiagnostics{"too-many-diagnostics"};

}  // namespace diagnostic
}  // namespace tracecup
