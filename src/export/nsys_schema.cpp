#include "export/nsys_schema.h"

#include <charconv>

#include "trace/fields.h"

namespace tracecup::exporting {
namespace {

using Entries = std::initializer_list<std::pair<const char*, const char*>>;

void addEnum(Database& database, std::string_view table, const std::string& prefix,
             Entries entries) {
  SqlTable rows(database, table, "id:KEY name:TEXT label:TEXT");
  int64_t id = 0;
  for (const auto& [name, label] : entries) rows.add({id++, prefix + name, label});
}

// CUPTI has "unknown" first, and Nsight Systems has it last.
int64_t memoryKind(std::string_view name) {
  const size_t kinds = trace::kMemories.size();
  const size_t index = trace::indexIn(trace::kMemories, name) % kinds;
  return static_cast<int64_t>((index + kinds - 1) % kinds);
}

// Without the bracketed part at its end, if it has one.
std::string_view withoutLast(std::string_view text, char open, char close) {
  if (!text.ends_with(close)) return text;
  int depth = 0;
  for (size_t at = text.size(); at-- > 0;) {
    depth += (text[at] == close ? 1 : 0) - (text[at] == open ? 1 : 0);
    if (depth == 0) return text.substr(0, at);
  }
  return text;
}

}  // namespace

NsysSchema::NsysSchema(const std::string& path) : database(path) {
  // Its reports refuse a file without these.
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
  addEnum(database, "ENUM_CUPTI_SYNC_TYPE", "CUPTI_ACTIVITY_SYNCHRONIZATION_TYPE_",
          {{"UNKNOWN", "Unknown"},
           {"EVENT_SYNCHRONIZE", "Event sync"},
           {"STREAM_WAIT_EVENT", "Stream wait sync"},
           {"STREAM_SYNCHRONIZE", "Stream sync"},
           {"CONTEXT_SYNCHRONIZE", "Context sync"}});
}

MemoryKinds memoryKindsOf(std::string_view name) {
  const size_t open = std::min(name.find(" ("), name.size());
  const size_t direction = trace::indexIn(trace::kDirections, name.substr(0, open));
  std::string_view inside = name.substr(std::min(open + 2, name.size()));
  inside = inside.substr(0, inside.find(')'));
  const size_t to = inside.find(" to ");
  return {static_cast<int64_t>(direction % trace::kDirections.size()),
          memoryKind(inside.substr(0, to)),
          memoryKind(to != inside.npos ? inside.substr(to + 4) : inside)};
}

std::array<int64_t, 3> extentOf(std::string_view text) {
  std::array<int64_t, 3> extent{};
  for (int64_t& each : extent) {
    std::from_chars(text.data(), text.data() + text.size(), each);
    const size_t cross = text.find('x');
    text = cross != text.npos ? text.substr(cross + 1) : "";
  }
  return extent;
}

std::string_view shortNameOf(std::string_view kernel) {
  if (!kernel.ends_with(')')) return kernel;
  const std::string_view name = withoutLast(withoutLast(kernel, '(', ')'), '<', '>');
  const std::string_view last = name.substr(name.find_last_of(" :") + 1);
  return last.empty() ? kernel : last;
}

}  // namespace tracecup::exporting
