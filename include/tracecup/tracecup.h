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
