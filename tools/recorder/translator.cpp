#include "recorder/translator.h"

#include <cxxabi.h>

#include <array>
#include <cstdlib>
#include <memory>

#include "trace/format.h"

namespace tracecup::recorder {
namespace {

namespace category = trace::category;

template <size_t Size>
std::string nameAt(const std::array<const char*, Size>& names, size_t index) {
  return names[index < Size ? index : 0];
}

std::string memoryName(size_t kind) {
  return nameAt(std::array{"unknown", "pageable", "pinned", "device", "array", "managed",
                           "device variable", "managed variable"},
                kind);
}

std::string directionName(size_t kind) {
  return nameAt(std::array{"Copy", "HtoD", "DtoH", "HtoA", "AtoH", "AtoA", "AtoD", "DtoA", "DtoD",
                           "HtoH", "PtoP"},
                kind);
}

std::string extent(int32_t x, int32_t y, int32_t z) {
  return std::to_string(x) + "x" + std::to_string(y) + "x" + std::to_string(z);
}

// Callback names of the runtime end in the version that introduced them: cudaMalloc_v3020.
std::string_view withoutVersion(std::string_view name) { return name.substr(0, name.rfind("_v")); }

bool submitsWork(std::string_view function) {
  const auto has = [&](const char* part) { return function.find(part) != std::string_view::npos; };
  return has("Launch") || has("Memcpy") || has("Memset");
}

std::string_view overheadName(CUpti_ActivityOverheadKind kind) {
  switch (kind) {
    case CUPTI_ACTIVITY_OVERHEAD_CUPTI_BUFFER_FLUSH:
      return "buffer flush";
    case CUPTI_ACTIVITY_OVERHEAD_ACTIVITY_BUFFER_REQUEST:
      return "buffer request";
    case CUPTI_ACTIVITY_OVERHEAD_CUPTI_RESOURCE:
      return "profiler set-up";
    default:
      return "other overhead";
  }
}

template <typename Record>
const Record& as(const CUpti_Activity& record) {
  return reinterpret_cast<const Record&>(record);
}

}  // namespace

// Newer layouts only add fields at the end, so these are read from any library since CUDA 12.
void Translator::add(const CUpti_Activity& record) {
  switch (record.kind) {
    case CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL:
      return addKernel(as<CUpti_ActivityKernel9>(record));
    case CUPTI_ACTIVITY_KIND_MEMCPY:
      return addCopy(as<CUpti_ActivityMemcpy5>(record));
    case CUPTI_ACTIVITY_KIND_MEMCPY2:
      return addCopy(as<CUpti_ActivityMemcpyPtoP4>(record));
    case CUPTI_ACTIVITY_KIND_MEMSET:
      return addMemset(as<CUpti_ActivityMemset4>(record));
    case CUPTI_ACTIVITY_KIND_DRIVER:
    case CUPTI_ACTIVITY_KIND_RUNTIME:
      return addCall(as<CUpti_ActivityAPI>(record));
    case CUPTI_ACTIVITY_KIND_OVERHEAD:
      return addOverhead(as<CUpti_ActivityOverhead3>(record));
    default:
      return;
  }
}

template <typename Record>
void Translator::addGpuWork(const Record& record, trace::Event event) {
  event.start = record.end != 0 ? record.start : latestCall_;
  event.end = record.end;
  event.arguments.insert(event.arguments.end(), {{"correlation", uint64_t{record.correlationId}},
                                                 {"device", uint64_t{record.deviceId}},
                                                 {"context", uint64_t{record.contextId}},
                                                 {"stream", uint64_t{record.streamId}}});
  writer_.add(writer_.streamTrack(record.deviceId, record.streamId), event, record.correlationId);
}

void Translator::addKernel(const CUpti_ActivityKernel9& record) {
  const auto shared = static_cast<uint64_t>(record.staticSharedMemory) + record.dynamicSharedMemory;
  addGpuWork(record, {.category = category::kKernel,
                      .name = demangled(record.name),
                      .arguments = {{"grid", extent(record.gridX, record.gridY, record.gridZ)},
                                    {"block", extent(record.blockX, record.blockY, record.blockZ)},
                                    {"registers", uint64_t{record.registersPerThread}},
                                    {"shared_bytes", shared}}});
}

template <typename Record>
void Translator::addCopy(const Record& record) {
  const std::string name = directionName(record.copyKind) + " (" + memoryName(record.srcKind) +
                           " to " + memoryName(record.dstKind) + ")";
  addGpuWork(record, {category::kCopy, name, 0, 0, {{"bytes", uint64_t{record.bytes}}}});
}

void Translator::addMemset(const CUpti_ActivityMemset4& record) {
  const std::string name = "Memset (" + memoryName(record.memoryKind) + ")";
  addGpuWork(record,
             {.category = category::kMemset,
              .name = name,
              .arguments = {{"bytes", uint64_t{record.bytes}}, {"value", uint64_t{record.value}}}});
}

void Translator::addCall(const CUpti_ActivityAPI& record) {
  const bool isDriver = record.kind == CUPTI_ACTIVITY_KIND_DRIVER;
  const char* name = nullptr;
  cuptiGetCallbackName(isDriver ? CUPTI_CB_DOMAIN_DRIVER_API : CUPTI_CB_DOMAIN_RUNTIME_API,
                       record.cbid, &name);
  if (name == nullptr) name = "unknown function";
  latestCall_ = record.end;
  const trace::Event event{
      isDriver ? category::kDriver : category::kRuntime,
      isDriver ? name : withoutVersion(name),
      record.start,
      record.end,
      {{"correlation", uint64_t{record.correlationId}}, {"result", uint64_t{record.returnValue}}}};
  writer_.add(writer_.threadTrack(record.threadId), event,
              submitsWork(name) ? record.correlationId : 0);
}

void Translator::addOverhead(const CUpti_ActivityOverhead3& record) {
  const bool onThread = record.objectKind == CUPTI_ACTIVITY_OBJECT_THREAD;
  writer_.add(onThread ? writer_.threadTrack(record.objectId.pt.threadId) : writer_.processTrack(),
              {category::kOverhead, overheadName(record.overheadKind), record.start, record.end});
}

const std::string& Translator::demangled(const char* name) {
  const std::string given = name != nullptr ? name : "";
  std::string& known = demangled_[given];
  if (!known.empty()) return known;
  // Without this test a kernel named "f" would come out as the type "float".
  const bool isMangled = given.starts_with("_Z");
  const std::unique_ptr<char, void (*)(void*)> plain(
      isMangled ? abi::__cxa_demangle(name, nullptr, nullptr, nullptr) : nullptr, std::free);
  known = plain ? plain.get() : given;
  return known;
}

}  // namespace tracecup::recorder
