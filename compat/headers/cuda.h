// The toolkit's cuda.h, brought up to CUDA 13.5 as far as this project uses it. The driver's ABI
// does not depend on the toolkit, so an older build can call whatever the running driver has.
#pragma once

#include_next <cuda.h>
#include <toolkit_has.h>

#if CUDA_VERSION < 13000 && defined(__cplusplus)

#define CU_MEM_ALLOCATION_TYPE_MANAGED static_cast<CUmemAllocationType>(2)
#if !TRACECUP_HAS(CU_DEVICE_ATTRIBUTE_NUMA_ID)
#define CU_DEVICE_ATTRIBUTE_NUMA_CONFIG static_cast<CUdevice_attribute>(130)
#define CU_DEVICE_ATTRIBUTE_NUMA_ID static_cast<CUdevice_attribute>(131)
#endif
#if !TRACECUP_HAS(CU_DEVICE_ATTRIBUTE_MPS_ENABLED)
#define CU_DEVICE_ATTRIBUTE_MPS_ENABLED static_cast<CUdevice_attribute>(133)
#endif

#if !TRACECUP_HAS(CU_LAUNCH_ATTRIBUTE_LAUNCH_COMPLETION_EVENT)
#define CU_LAUNCH_ATTRIBUTE_LAUNCH_COMPLETION_EVENT static_cast<CUlaunchAttributeID>(12)
#endif

#if !TRACECUP_HAS(CUgraphNodeParams)
struct CUDA_MEMCPY_NODE_PARAMS {
  int flags, reserved;
  CUcontext copyCtx;
  CUDA_MEMCPY3D copyParams;
};
struct CUDA_MEMSET_NODE_PARAMS_v2 : CUDA_MEMSET_NODE_PARAMS {
  CUcontext ctx;
};
struct CUDA_CHILD_GRAPH_NODE_PARAMS {
  CUgraph graph;
};
struct CUDA_EVENT_RECORD_NODE_PARAMS {
  CUevent event;
};
using CUDA_EVENT_WAIT_NODE_PARAMS = CUDA_EVENT_RECORD_NODE_PARAMS;
struct CUgraphNodeParams {
  CUgraphNodeType type;
  int reserved0[3];
  union {
    long long reserved1[30];
    CUDA_KERNEL_NODE_PARAMS kernel;
    CUDA_MEMCPY_NODE_PARAMS memcpy;
    CUDA_MEMSET_NODE_PARAMS_v2 memset;
    CUDA_HOST_NODE_PARAMS host;
    CUDA_CHILD_GRAPH_NODE_PARAMS graph;
    CUDA_EVENT_RECORD_NODE_PARAMS eventRecord;
  };
};
#endif

#if !TRACECUP_HAS(CUgraphEdgeData)
struct CUgraphEdgeData {
  unsigned char from_port, to_port, type, reserved[5];
};
#define CU_GRAPH_DEPENDENCY_TYPE_PROGRAMMATIC 1
#define CU_GRAPH_KERNEL_NODE_PORT_PROGRAMMATIC 1
#define CU_GRAPH_NODE_TYPE_CONDITIONAL static_cast<CUgraphNodeType>(13)
#define CUDA_ERROR_LOSSY_QUERY static_cast<CUresult>(402)
#endif

#if !TRACECUP_HAS(cuMemcpyBatchAsync)
struct CUextent3D {
  size_t width, height, depth;
};
#endif

extern "C" {
#if !TRACECUP_HAS(CUgreenCtx)
using CUgreenCtx = struct CUgreenCtx_st*;
CUresult cuCtxFromGreenCtx(CUcontext*, CUgreenCtx);
CUresult cuGreenCtxGetDevResource(CUgreenCtx, struct CUdevResource*, int);
#endif
CUresult cuCtxRecordEvent(CUcontext, CUevent);
CUresult cuFuncGetName(const char**, CUfunction);
CUresult cuFuncGetParamInfo(CUfunction, size_t, size_t*, size_t*);
CUresult cuKernelGetParamInfo(CUkernel, size_t, size_t*, size_t*);
CUresult cuKernelGetName(const char**, CUkernel);
CUresult cuKernelGetLibrary(CUlibrary*, CUkernel);
CUresult cuGraphNodeSetParams(CUgraphNode, CUgraphNodeParams*);
CUresult cuGraphExecNodeSetParams(CUgraphExec, CUgraphNode, CUgraphNodeParams*);
CUresult cuGraphAddNode_v2(CUgraphNode*, CUgraph, const CUgraphNode*, const CUgraphEdgeData*,
                           size_t, CUgraphNodeParams*);
CUresult cuGraphAddDependencies_v2(CUgraph, const CUgraphNode*, const CUgraphNode*,
                                   const CUgraphEdgeData*, size_t);
CUresult cuGraphRemoveDependencies_v2(CUgraph, const CUgraphNode*, const CUgraphNode*,
                                      const CUgraphEdgeData*, size_t);
CUresult cuGraphGetEdges_v2(CUgraph, CUgraphNode*, CUgraphNode*, CUgraphEdgeData*, size_t*);
CUresult cuGraphNodeGetDependencies_v2(CUgraphNode, CUgraphNode*, CUgraphEdgeData*, size_t*);
CUresult cuGraphNodeGetDependentNodes_v2(CUgraphNode, CUgraphNode*, CUgraphEdgeData*, size_t*);
CUresult cuStreamGetCaptureInfo_v3(CUstream, CUstreamCaptureStatus*, cuuint64_t*, CUgraph*,
                                   const CUgraphNode**, const CUgraphEdgeData**, size_t*);
}

#if TRACECUP_HAS(cuMemcpyBatchAsync)
// CUDA 13 dropped the parameter that tells which copy failed.
inline CUresult cuMemcpyBatchAsync(CUdeviceptr* to, CUdeviceptr* from, size_t* sizes, size_t count,
                                   CUmemcpyAttributes* attributes, size_t* indices,
                                   size_t attributeCount, CUstream stream) {
  size_t failed = 0;
  return cuMemcpyBatchAsync(to, from, sizes, count, attributes, indices, attributeCount, &failed,
                            stream);
}
inline CUresult cuMemcpy3DBatchAsync(size_t count, CUDA_MEMCPY3D_BATCH_OP* operations,
                                     unsigned long long flags, CUstream stream) {
  size_t failed = 0;
  return cuMemcpy3DBatchAsync(count, operations, &failed, flags, stream);
}
#endif

// Plain names mean the variants that they mean in CUDA 13.
#undef cuCtxCreate
#undef cuStreamGetCaptureInfo
#if TRACECUP_HAS(cuCtxCreate_v4)
#define cuCtxCreate cuCtxCreate_v4
#else
#define cuCtxCreate(context, params, flags, device) cuCtxCreate_v2(context, flags, device)
#endif
#define cuDeviceGetUuid cuDeviceGetUuid_v2
#define cuGraphAddDependencies cuGraphAddDependencies_v2
#define cuGraphAddNode cuGraphAddNode_v2
#define cuGraphGetEdges cuGraphGetEdges_v2
#define cuGraphNodeGetDependencies cuGraphNodeGetDependencies_v2
#define cuGraphNodeGetDependentNodes cuGraphNodeGetDependentNodes_v2
#define cuGraphRemoveDependencies cuGraphRemoveDependencies_v2
#define cuStreamGetCaptureInfo cuStreamGetCaptureInfo_v3

#endif

#if CUDA_VERSION < 13050 && defined(__cplusplus)
extern "C" {
CUresult cuGraphExecGetId(CUgraphExec, unsigned*);
CUresult cuGraphGetId(CUgraph, unsigned*);
CUresult cuGraphNodeGetParams(CUgraphNode, CUgraphNodeParams*);
CUresult cuGraphNodeGetToolsId(CUgraphNode, unsigned long long*);
CUresult cuStreamGetCtx_v2(CUstream, CUcontext*, CUgreenCtx*);
}
#endif
