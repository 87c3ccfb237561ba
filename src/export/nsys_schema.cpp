#include "export/nsys_schema.h"

#include "trace/names.h"

namespace tracecup::exporting {
namespace {

using Entries = std::initializer_list<std::pair<const char*, const char*>>;

void addEnum(Database& database, std::string_view table, const std::string& prefix,
             Entries entries) {
  SqlTable rows(database, table, "id:KEY name:TEXT label:TEXT");
  int64_t id = 0;
  for (const auto& [name, label] : entries) rows.add({id++, prefix + name, label});
}

}  // namespace

NsysSchema::NsysSchema(const std::string& path) : database(path) {
  // The reports of `nsys stats` refuse a file without these tables.
  for (SqlTable* table : {&strings, &processes, &threads, &gpus}) table->create();
  SqlTable about(database, "META_DATA_EXPORT", "name:TEXT value:TEXT");
  about.add({"EXPORT_PRODUCT_NAME", "tracecup"});
  about.add({"EXPORT_PRODUCT_VERSION", TRACECUP_VERSION});
  addEnum(database, "ENUM_CUDA_MEMCPY_OPER", "CUDA_MEMCPY_KIND_",
          {{"UNKNOWN", "Unknown"},
           {"HTOD", "Host-to-Device"},
           {"DTOH", "Device-to-Host"},
           {"HTOA", "Host-to-Array"},
           {"ATOH", "Array-to-Host"},
           {"ATOA", "Array-to-Array"},
           {"ATOD", "Array-to-Device"},
           {"DTOA", "Device-to-Array"},
           {"DTOD", "Device-to-Device"},
           {"HTOH", "Host-to-Host"},
           {"PTOP", "Peer-to-Peer"}});
  addEnum(database, "ENUM_CUDA_MEM_KIND", "CUDA_MEMOPR_MEMORY_KIND_",
          {{"PAGEABLE", "Pageable"},
           {"PINNED", "Pinned"},
           {"DEVICE", "Device"},
           {"ARRAY", "Array"},
           {"MANAGED", "Managed"},
           {"DEVICE_STATIC", "Device Static"},
           {"MANAGED_STATIC", "Managed Static"},
           {"UNKNOWN", "Unknown"}});
  addEnum(database, "ENUM_CUDA_DEV_MEM_EVENT_OPER", "CUDA_DEV_MEM_EVENT_OPR_",
          {{"ALLOCATION", "Allocation"}, {"DEALLOCATION", "Deallocation"}});
  addEnum(database, "ENUM_CUPTI_SYNC_TYPE", "CUPTI_ACTIVITY_SYNCHRONIZATION_TYPE_",
          {{"UNKNOWN", "Unknown"},
           {"EVENT_SYNCHRONIZE", "Event sync"},
           {"STREAM_WAIT_EVENT", "Stream wait sync"},
           {"STREAM_SYNCHRONIZE", "Stream sync"},
           {"CONTEXT_SYNCHRONIZE", "Context sync"}});
}

int64_t nsysCode(trace::CopyDirection direction) { return static_cast<int64_t>(direction); }

// CUPTI has "unknown" first, and Nsight Systems has it last.
int64_t nsysCode(trace::MemoryKind memory) {
  constexpr int64_t kKinds = trace::kWords<trace::MemoryKind>.size();
  return (static_cast<int64_t>(memory) + kKinds - 1) % kKinds;
}

int64_t nsysCode(trace::WaitKind wait) { return static_cast<int64_t>(wait); }

int64_t nsysCode(trace::DiagnosticLevel level) {
  if (level == trace::DiagnosticLevel::kNote) return 1;
  return level == trace::DiagnosticLevel::kWarning ? 2 : 3;
}

std::string_view shortNameOf(std::string_view kernel) {
  if (!kernel.ends_with(')')) return kernel;
  const std::string_view name = trace::withoutLast(trace::withoutLast(kernel, '(', ')'), '<', '>');
  const std::string_view last = name.substr(name.find_last_of(" :") + 1);
  return last.empty() ? kernel : last;
}

}  // namespace tracecup::exporting
