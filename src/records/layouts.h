// The layout that each kind of record is written in: the newest that the toolkit defines.
#pragma once

#include <cupti.h>

#include <cstddef>
#include <span>

#include "activity_layouts.inc"

namespace tracecup::records {

using KernelRecord = newest::Kernel;
using MemcpyRecord = newest::Memcpy;
using PeerCopyRecord = newest::MemcpyPtoP;
using MemsetRecord = newest::Memset;
using GraphRecord = newest::GraphTrace;
using OverheadRecord = newest::Overhead;
using DeviceRecord = newest::Device;
using ContextRecord = newest::Context;
using StreamRecord = newest::Stream;
using SynchronizationRecord = newest::Synchronization;
using EventRecord = newest::CudaEvent;
using MemoryRecord = newest::Memory;
using PoolRecord = newest::MemoryPool;
using NameRecord = newest::Name;
using MarkerRecord = newest::Marker;
using MarkerDataRecord = newest::MarkerData;
using EnvironmentRecord = newest::Environment;
using AttributeRecord = newest::DeviceAttribute;
using ModuleRecord = newest::Module;
using FunctionRecord = newest::Function;
using JitRecord = newest::Jit;
#if TRACECUP_HAS_NEWEST_CUPTI
using HostLaunchRecord = newest::HostLaunch;
using HostNodeRecord = newest::GraphHostNode;
using GreenContextRecord = newest::GreenContext;
#endif
using ApiRecord = CUpti_ActivityAPI;
using ExternalIdRecord = CUpti_ActivityExternalCorrelation;

// Work that runs on a stream. Its times are filled in once it has finished.
union GpuRecord {
  CUpti_Activity common;
  KernelRecord kernel;
  MemcpyRecord copy;
  PeerCopyRecord peerCopy;
  MemsetRecord fill;
  GraphRecord graph;
#if TRACECUP_HAS_NEWEST_CUPTI
  HostNodeRecord hostNode;
  EventRecord event;
#endif

  template <typename Visit>
  void visit(Visit visitor) {
    visit(*this, visitor);
  }

  uint32_t streamId() const {
    uint32_t stream = 0;
    visit(*this, [&](const auto& typed) { stream = typed.streamId; });
    return stream;
  }

 private:
  // `record` may be const.
  template <typename Record, typename Visit>
  static void visit(Record& record, Visit visitor) {
    switch (record.common.kind) {
      case CUPTI_ACTIVITY_KIND_MEMCPY:
        return visitor(record.copy);
      case CUPTI_ACTIVITY_KIND_MEMCPY2:
        return visitor(record.peerCopy);
      case CUPTI_ACTIVITY_KIND_MEMSET:
        return visitor(record.fill);
      case CUPTI_ACTIVITY_KIND_GRAPH_TRACE:
        return visitor(record.graph);
#if TRACECUP_HAS_NEWEST_CUPTI
      case CUPTI_ACTIVITY_KIND_GRAPH_HOST_NODE:
        return visitor(record.hostNode);
      case CUPTI_ACTIVITY_KIND_CUDA_EVENT:
        return visitor(record.event);
#endif
      default:
        return visitor(record.kernel);
    }
  }
};

// Those that have an error bound.
constexpr bool isGpuWork(CUpti_ActivityKind kind) {
  return kind == CUPTI_ACTIVITY_KIND_KERNEL || kind == CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL ||
         kind == CUPTI_ACTIVITY_KIND_MEMCPY || kind == CUPTI_ACTIVITY_KIND_MEMCPY2 ||
         kind == CUPTI_ACTIVITY_KIND_MEMSET || kind == CUPTI_ACTIVITY_KIND_GRAPH_TRACE;
}

// 0 for a kind that this library never writes.
constexpr size_t recordSize(CUpti_ActivityKind kind) {
  // A branch and not the table, so that a walk over API records need not wait for each size.
  if (kind == CUPTI_ACTIVITY_KIND_DRIVER || kind == CUPTI_ACTIVITY_KIND_RUNTIME) [[likely]] {
    return sizeof(ApiRecord);
  }
  switch (kind) {
    case CUPTI_ACTIVITY_KIND_KERNEL:
    case CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL:
      return sizeof(KernelRecord);
    case CUPTI_ACTIVITY_KIND_MEMCPY:
      return sizeof(MemcpyRecord);
    case CUPTI_ACTIVITY_KIND_MEMCPY2:
      return sizeof(PeerCopyRecord);
    case CUPTI_ACTIVITY_KIND_MEMSET:
      return sizeof(MemsetRecord);
    case CUPTI_ACTIVITY_KIND_GRAPH_TRACE:
      return sizeof(GraphRecord);
    case CUPTI_ACTIVITY_KIND_EXTERNAL_CORRELATION:
      return sizeof(ExternalIdRecord);
    case CUPTI_ACTIVITY_KIND_OVERHEAD:
      return sizeof(OverheadRecord);
    case CUPTI_ACTIVITY_KIND_DEVICE:
      return sizeof(DeviceRecord);
    case CUPTI_ACTIVITY_KIND_CONTEXT:
      return sizeof(ContextRecord);
    case CUPTI_ACTIVITY_KIND_STREAM:
      return sizeof(StreamRecord);
    case CUPTI_ACTIVITY_KIND_SYNCHRONIZATION:
      return sizeof(SynchronizationRecord);
    case CUPTI_ACTIVITY_KIND_CUDA_EVENT:
      return sizeof(EventRecord);
    case CUPTI_ACTIVITY_KIND_MEMORY2:
      return sizeof(MemoryRecord);
    case CUPTI_ACTIVITY_KIND_MEMORY_POOL:
      return sizeof(PoolRecord);
    case CUPTI_ACTIVITY_KIND_NAME:
      return sizeof(NameRecord);
    case CUPTI_ACTIVITY_KIND_MARKER:
      return sizeof(MarkerRecord);
    case CUPTI_ACTIVITY_KIND_MARKER_DATA:
      return sizeof(MarkerDataRecord);
    case CUPTI_ACTIVITY_KIND_ENVIRONMENT:
      return sizeof(EnvironmentRecord);
    case CUPTI_ACTIVITY_KIND_DEVICE_ATTRIBUTE:
      return sizeof(AttributeRecord);
    case CUPTI_ACTIVITY_KIND_MODULE:
      return sizeof(ModuleRecord);
    case CUPTI_ACTIVITY_KIND_FUNCTION:
      return sizeof(FunctionRecord);
    case CUPTI_ACTIVITY_KIND_JIT:
      return sizeof(JitRecord);
#if TRACECUP_HAS_NEWEST_CUPTI
    case CUPTI_ACTIVITY_KIND_HOST_LAUNCH:
      return sizeof(HostLaunchRecord);
    case CUPTI_ACTIVITY_KIND_GRAPH_HOST_NODE:
      return sizeof(HostNodeRecord);
    case CUPTI_ACTIVITY_KIND_GREEN_CONTEXT:
      return sizeof(GreenContextRecord);
#endif
    default:
      return 0;
  }
}

template <typename Record>
std::span<const std::byte> bytesOf(const Record& record) {
  return std::as_bytes(std::span(&record, 1));
}

}  // namespace tracecup::records
