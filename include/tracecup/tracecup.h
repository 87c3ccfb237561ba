/* What tracecup offers beyond CUPTI. To run on NVIDIA's library too, look these up with dlsym. */
#ifndef TRACECUP_TRACECUP_H
#define TRACECUP_TRACECUP_H

#include <cupti_result.h>
#include <stddef.h> /* NOLINT(modernize-deprecated-headers) */
#include <stdint.h> /* NOLINT(modernize-deprecated-headers) */

#ifdef __cplusplus
extern "C" {
#endif

/* NOLINTBEGIN(modernize-use-using, modernize-redundant-void-arg): this is a C header. */

/* tracecup's own version, such as "0.1.0". */
const char* tracecupGetVersion(void);

/* Support */

typedef enum {
  TRACECUP_NOT_SUPPORTED = 0,
  TRACECUP_ACCEPTED = 1, /* Returns success and produces nothing. */
  TRACECUP_SUPPORTED = 2
} TracecupSupport;

/* Takes the name of a function, activity kind, callback domain, resource callback or NVTX call.
 * CUPTI_ERROR_INVALID_PARAMETER for a name that the compatibility table does not have. */
CUptiResult tracecupGetSupport(const char* name, TracecupSupport* support);

/* Diagnostics: what could not be traced, or only coarsely. */

typedef struct {
  int isError;         /* Tracing cannot work, as opposed to something missing or inexact. */
  const char* message; /* Valid for the life of the process. */
  uint64_t count;      /* How often it has arisen, or how many records it concerns. */
} TracecupDiagnostic;

/* In the order in which they first arose. CUPTI_ERROR_MAX_LIMIT_REACHED past the last one. */
CUptiResult tracecupGetDiagnostic(size_t index, TracecupDiagnostic* diagnostic);

/* The kind of the diagnostic at that index, such as "records-dropped". Unlike its message, this
 * stays the same in later versions. It is valid for the life of the process. */
CUptiResult tracecupGetDiagnosticId(size_t index, const char** id);

/* Error bounds of GPU times */

/* Why a record's times are an estimate. */
typedef enum {
  TRACECUP_DOUBT_NONE = 0,      /* They were measured. */
  TRACECUP_DOUBT_UNWATCHED = 1, /* The poller was not looking when the work started or ended. */
  TRACECUP_DOUBT_CROWDED = 2,   /* Other work may have kept it from the SMs or a copy engine. */
  TRACECUP_DOUBT_OVERLAP = 3,   /* A dependent launch may have started before the time shown. */
  TRACECUP_DOUBT_STAGING = 4, /* A pageable copy's transfer was not seen apart from its staging. */
  TRACECUP_DOUBT_SHARED = 5   /* It was timed together with other work. */
} TracecupDoubt;

typedef struct {
  /* The start, the end and the duration are each at most this far from the truth. */
  uint64_t nanoseconds;
  TracecupDoubt doubt;
} TracecupErrorBound;

/* `record` is the CUpti_Activity of a kernel, copy, memset or graph, or a copy of one.
 * CUPTI_ERROR_INVALID_KIND for any other, and CUPTI_ERROR_NOT_READY for one without times. */
CUptiResult tracecupGetErrorBound(const void* record, TracecupErrorBound* bound);

/* NVTX payloads
 *
 * A client that enables these gets a record for each NVTX call that has structured payloads, after
 * the MARKER that begins its mark or range and before the one that ends it. */

#define TRACECUP_ACTIVITY_KIND_NVTX_PAYLOADS 0x7401

/* A JSON object follows it, in UTF-8 and ending with a zero. Its members are the payloads' entries,
 * each on a line of its own. */
typedef struct {
  uint32_t kind;
  uint32_t size; /* With the text. */
  uint32_t markerId;
} TracecupNvtxPayloads;

/* CUPTI_ERROR_NOT_COMPATIBLE for a client with user-defined records. */
CUptiResult tracecupEnableNvtxPayloads(uint8_t enable);

/* Call stacks
 *
 * A stack is named by a number that lasts as long as the process, and 0 is none. */

typedef enum {
  /* For each call that submits, orders, waits or allocates, and for its GPU work. */
  TRACECUP_STACKS_OF_CALLS = 1,
  /* A graph's node keeps the stack that added it, also while nothing is traced. */
  TRACECUP_STACKS_OF_NODES = 2,
  /* Native frames too. Otherwise only a thread that runs no Python has them. */
  TRACECUP_STACKS_NATIVE = 4,
  /* Nothing but the library's call, unless another client asks for more. */
  TRACECUP_STACKS_ONLY_LIBRARIES = 8
} TracecupStacks;

#define TRACECUP_ACTIVITY_KIND_CALL_STACK 0x7402
#define TRACECUP_ACTIVITY_KIND_WORK_STACK 0x7403
#define TRACECUP_ACTIVITY_KIND_STACK_SAMPLE 0x7404

/* A call's comes before all records of that call. That of GPU work comes just before its record. */
typedef struct {
  uint32_t kind;
  uint32_t size;
  uint32_t correlationId;
  uint32_t stack;
} TracecupStackRecord;

/* A sample, which stands for the time since the one before, on a clock that counts nanoseconds. */
typedef struct {
  uint32_t kind;
  uint32_t size;
  uint32_t threadId; /* The system's. */
  uint32_t stack;
  uint64_t start;
  uint64_t end;
} TracecupStackSample;

/* `flags` are TracecupStacks. Threads that have called CUDA from Python are sampled every
 * `samplePeriod` nanoseconds, from 100 us to 1 s, or never if it is 0. `problem` may be null, and
 * gets null or why this process's Python cannot be read. CUPTI_ERROR_NOT_COMPATIBLE for a client
 * with user-defined records. */
CUptiResult tracecupSetStacks(unsigned flags, uint64_t samplePeriod, const char** problem);

typedef enum {
  TRACECUP_FRAME_PYTHON = 0,
  TRACECUP_FRAME_NATIVE = 1, /* It has no function. */
  TRACECUP_FRAME_LIBRARY = 2 /* The call of cuDNN, or the like, that is under way. */
} TracecupFrameKind;

/* The texts are valid for the life of the process. */
typedef struct {
  uint32_t caller; /* The rest of the stack. */
  TracecupFrameKind kind;
  const char* function;
  const char* file; /* The source, the ELF file, or the library's name. */
  uint64_t place;   /* The line, or the address as that file has it. */
} TracecupFrame;

/* Gives a stack's innermost frame. */
CUptiResult tracecupGetFrame(uint32_t stack, TracecupFrame* frame);

/* Recording from code */

/* Begins a trace of this process, as `tracecup run` writes them. The path takes the same patterns,
 * and a file that exists is replaced. CUPTI_ERROR_INVALID_OPERATION if such a recording is under
 * way. CUPTI_ERROR_INVALID_PARAMETER, with the cause on standard error, if the file cannot be
 * written. */
CUptiResult tracecupStartRecording(const char* path);
/* Waits up to 2 s for the work that has been submitted, and completes the file. Not for a callback.
 * CUPTI_ERROR_INVALID_OPERATION if none is under way. CUPTI_ERROR_UNKNOWN, with the cause on
 * standard error, if some of it could not be written. */
CUptiResult tracecupStopRecording(void);

/* Flight recording: what a client needs so that its records outlive a hang or a crash. */

typedef enum {
  /* Threads wait for the client's buffer callbacks while those make progress, and drop nothing. */
  TRACECUP_OPTION_LOSSLESS = 0,
  /* GPU times may be coarse, and cost less. It holds while all who trace GPU work have set it. */
  TRACECUP_OPTION_LAZY_POLLING = 1,
  /* Graphs show which node is running. Set it before kernels are enabled. */
  TRACECUP_OPTION_GRAPH_PROGRESS = 2,
  /* MEMORY2 has what the program allocates: mapped memory too, and no variables of modules. */
  TRACECUP_OPTION_ALLOCATIONS = 3,
  /* So that any number is a value, and a later version's option can be refused. */
  TRACECUP_OPTION_FORCE_INT = 0x7fffffff
} TracecupOption;

CUptiResult tracecupSetOption(TracecupOption option, uint8_t enable);

/* Delivers what has been seen to finish. Unlike cuptiActivityFlushAll, it asks the driver nothing
 * and makes no OVERHEAD record, so it can be called every few milliseconds. */
CUptiResult tracecupFlushQuietly(void);

typedef enum {
  TRACECUP_WORK_RUNNING = 1,
  TRACECUP_WORK_WAITING = 2,          /* It is next on its stream, and was not seen to start. */
  TRACECUP_WORK_QUEUED = 3,           /* It is behind other work on its stream. */
  TRACECUP_WORK_FAULTED = 4,          /* It was running when the device faulted. */
  TRACECUP_WORK_MAY_HAVE_FAULTED = 5, /* It was not seen to end before, but was not watched. */
  TRACECUP_WORK_ABANDONED = 6 /* It was unfinished at its context's end, and none has followed. */
} TracecupWorkState;

/* Times are in nanoseconds. Texts are valid for the life of the process, or null. */
typedef struct {
  /* The CUpti_Activity of a kernel, copy or memset, without times. A graph whose running node is
   * not known is a kernel named "CUDA graph". */
  const void* record;
  TracecupWorkState state;
  uint64_t elapsed;     /* How long it has run or waited. For a node, this is its whole launch's. */
  uint64_t nodeElapsed; /* How long the node itself has run. */
  uint64_t age;         /* Since it was submitted. */
  uint64_t behind;      /* How many operations are queued behind it. 0 for one that is queued. */
  const char* outerRange; /* The NVTX ranges that its thread had pushed when it was submitted. */
  const char* innerRange;
  const char* error; /* After a fault, such as "CUDA_ERROR_ILLEGAL_ADDRESS". */
} TracecupUnfinishedWork;

typedef void (*TracecupUnfinishedWorkVisitor)(void* userData, const TracecupUnfinishedWork* work);

/* Visits, for each stream with traced work that was unfinished at the last flush, the first
 * operation and up to `depth` of those behind it. Unless `depth` is 0, a graph's running nodes take
 * its place. What a fault has cut short stays on the list. CUPTI_ERROR_NOT_READY if the library is
 * held up. */
CUptiResult tracecupGetUnfinishedWork(size_t depth, TracecupUnfinishedWorkVisitor visit,
                                      void* userData);

typedef enum {
  TRACECUP_ENDING_EXIT = 0, /* _exit, _Exit or quick_exit, or the very end of exit. */
  TRACECUP_ENDING_EXEC = 1, /* It may fail, and then the process goes on. */
  TRACECUP_ENDING_SIGNAL = 2
} TracecupEnding;

typedef void (*TracecupEndCallback)(TracecupEnding how, int signal);

/* Has the callback run, on a thread of the library's, before the process ends in one of those ways.
 * The ending thread waits up to 2 s for it, and may hold any lock: flush only quietly. Set it to
 * null before anything that it uses is destroyed. A forked child must set it again. */
CUptiResult tracecupSetEndCallback(TracecupEndCallback callback);

/* Independent clients
 *
 * CUPTI's functions act on the calling thread's current client. That is the classic client, the
 * only one that NVIDIA's library has, unless tracecupSetCurrentClient has chosen another. During a
 * callback it is the client that is being called. Each client has its own subscriber, kinds,
 * buffers, clock, attributes and external-correlation stacks. */

typedef uint64_t TracecupClient;
#define TRACECUP_CLASSIC_CLIENT ((TracecupClient)0)

/* CUPTI_ERROR_MAX_LIMIT_REACHED if 16 exist already, counting subscribers that allow others. */
CUptiResult tracecupCreateClient(TracecupClient* client);

/* Does what cuptiFinalize does, and frees the client. No other thread may have it current. */
CUptiResult tracecupDestroyClient(TracecupClient client);

/* `previous` may be null. */
CUptiResult tracecupSetCurrentClient(TracecupClient client, TracecupClient* previous);

/* NOLINTEND(modernize-use-using, modernize-redundant-void-arg) */

#ifdef __cplusplus
}
#endif

#endif /* TRACECUP_TRACECUP_H */
