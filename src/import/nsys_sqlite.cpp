// The SQLite export of Nsight Systems, and tracecup's own.
#include <filesystem>
#include <unordered_map>

#include "import/importer.h"
#include "import/sqlite_file.h"
#include "trace/diagnostics.h"
#include "trace/names.h"

namespace tracecup::importing {
namespace {

using Row = SqliteFile::Row;
using trace::Category;
using trace::Event;
using trace::Number;

// A global id has the process above 24 bits for the thread.
constexpr unsigned kThreadBits = 24;
constexpr uint64_t kIdMask = (1U << kThreadBits) - 1;

class NsysImporter {
 public:
  NsysImporter(const std::string& path, const Receiver& receiver)
      : file_(path), size_(std::filesystem::file_size(path)), receiver_(receiver) {
    if (!file_.hasTable("StringIds"))
      throw trace::ReadError(path + " is a database, but no export of nsys: it lacks StringIds");
  }

  void read() {
    for (const char* table : {"KERNEL", "MEMCPY", "RUNTIME"})
      rows_ += file_.rowsIn(std::string("CUPTI_ACTIVITY_KIND_") + table);
    readDescriptions();
    readWork();
    readHost();
    readRanges();
    readNotes();
  }

 private:
  void readDescriptions() {
    file_.forEachRow("StringIds", "id value",
                     [&](const Row& row) { strings_[row[0]] = row.text(1); });
    file_.forEachRow("TARGET_INFO_SESSION_START_TIME", "utcEpochNs",
                     [&](const Row& row) { origin_ = row[0]; });
    file_.forEachRow("TARGET_INFO_SYSTEM_ENV", "name value", [&](const Row& row) {
      if (row.text(0) == "Hostname") host_ = row.text(1);
    });
    file_.forEachRow("PROCESSES", "globalPid pid name hostname rank", [&](const Row& row) {
      trace::Process& process = described_[row[0] >> kThreadBits];
      process = {.pid = static_cast<uint32_t>(row[1]),
                 .name = std::string(row.text(2)),
                 .host = row.has(3) ? std::string(row.text(3)) : host_};
      if (row.has(4)) process.rank = {static_cast<uint32_t>(row[4])};
    });
  }

  std::string_view stringAt(const Row& row, int column) const {
    const auto found = row.has(column) ? strings_.find(row[column]) : strings_.end();
    return found != strings_.end() ? found->second : std::string_view();
  }

  const trace::Process* processOf(uint64_t globalId) {
    const auto [entry, isNew] = admitted_.try_emplace(globalId >> kThreadBits);
    if (!isNew) return entry->second;
    const auto pid = static_cast<uint32_t>(entry->first & kIdMask);
    trace::Process process =
        described_.try_emplace(entry->first, trace::Process{pid, pid, 0, "program", host_})
            .first->second;
    process.id = pid;
    // Processes are told apart by this, and those of a merged trace may share a pid.
    process.began = origin_ + pid;
    return entry->second = receiver_.admit(std::move(process));
  }

  // The row begins with the start, the end and a global id.
  void visit(const Row& row, Event& event) {
    event.start = origin_ + row[0];
    if (row.has(1)) event.end = std::max(event.start, origin_ + row[1]);
    // That is how work without times is exported.
    if (event.isGpuWork() && event.end == event.start) event.end = 0;
    if (const uint64_t thread = row[2] & kIdMask) event.numbers.set(Number::kThread, thread);
    if (const trace::Process* process = processOf(row[2])) receiver_.visit(*process, event);
    if (++done_ % (1U << 16U) == 0)
      receiver_.showProgress(size_ / (rows_ + 1) * std::min(done_, rows_));
  }

  // `describe` gets the columns of `more` from kMore on.
  static constexpr int kMore = 9;
  void readWorkIn(const std::string& table, const std::string& more,
                  const std::function<Event(const Row&)>& describe) {
    const std::string common =
        "start end globalPid deviceId contextId streamId correlationId siteId libraryCallId ";
    file_.forEachRow("CUPTI_ACTIVITY_KIND_" + table, common + more, [&](const Row& row) {
      Event event = describe(row);
      int column = 3;
      for (const Number key :
           {Number::kDevice, Number::kContext, Number::kStream, Number::kCorrelation})
        event.numbers.set(key, row[column++]);
      event.site = stringAt(row, column);
      event.libraryCall = stringAt(row, column + 1);
      visit(row, event);
    });
  }

  void readWork() {
    // CUPTI has "unknown" first, and Nsight Systems has it last.
    const auto memoryAt = [](const Row& row, int column) {
      const bool isKnown =
          row.has(column) && row[column] < trace::kWords<trace::MemoryKind>.size() - 1;
      return static_cast<trace::MemoryKind>(isKnown ? row[column] + 1 : 0);
    };
    const auto dimensionsAt = [](const Row& row, int x) {
      return trace::Dimensions{static_cast<int32_t>(row[x]), static_cast<int32_t>(row[x + 1]),
                               static_cast<int32_t>(row[x + 2])};
    };
    std::string name;
    readWorkIn("KERNEL", "demangledName gridX gridY gridZ blockX blockY blockZ",
               [&](const Row& row) {
                 return Event{.category = Category::kKernel,
                              .name = stringAt(row, kMore),
                              .grid = dimensionsAt(row, kMore + 1),
                              .block = dimensionsAt(row, kMore + 4)};
               });
    readWorkIn("GRAPH_TRACE", "", [](const Row& /*row*/) {
      return Event{Category::kKernel, "CUDA graph"};
    });
    readWorkIn("MEMCPY", "bytes copyKind srcKind dstKind", [&](const Row& row) {
      const bool isKnown = row[kMore + 1] < trace::kWords<trace::CopyDirection>.size();
      Event event{.category = Category::kCopy,
                  .direction = static_cast<trace::CopyDirection>(isKnown ? row[kMore + 1] : 0),
                  .sourceMemory = memoryAt(row, kMore + 2),
                  .destinationMemory = memoryAt(row, kMore + 3)};
      event.name = name =
          trace::copyName(*event.direction, *event.sourceMemory, *event.destinationMemory);
      event.numbers.set(Number::kBytes, row[kMore]);
      return event;
    });
    readWorkIn("MEMSET", "bytes memKind", [&](const Row& row) {
      Event event{.category = Category::kMemset, .destinationMemory = memoryAt(row, kMore + 1)};
      event.name = name = trace::memsetName(*event.destinationMemory);
      event.numbers.set(Number::kBytes, row[kMore]);
      return event;
    });
  }

  void readHost() {
    file_.forEachRow("CUPTI_ACTIVITY_KIND_RUNTIME",
                     "start end globalTid nameId correlationId siteId", [&](const Row& row) {
                       std::string_view name = stringAt(row, 3);
                       const bool isRuntime = name.starts_with("cuda");
                       // Such as cudaMalloc_v3020.
                       if (isRuntime) name = name.substr(0, name.rfind("_v"));
                       Event event{.category = isRuntime ? Category::kRuntime : Category::kDriver,
                                   .name = name,
                                   .submitsWork = trace::looksLikeSubmission(name),
                                   .site = stringAt(row, 5)};
                       event.numbers.set(Number::kCorrelation, row[4]);
                       visit(row, event);
                     });
    file_.forEachRow("OSRT_API", "start end globalTid nameId", [&](const Row& row) {
      Event event{Category::kOsCall, stringAt(row, 3)};
      visit(row, event);
    });
    // Only tracecup's samples have a site.
    file_.forEachRow("COMPOSITE_EVENTS", "start end globalTid siteId", [&](const Row& row) {
      Event event{
          .category = Category::kSample, .name = stringAt(row, 3), .site = stringAt(row, 3)};
      if (!event.site.empty()) visit(row, event);
    });
  }

  void readRanges() {
    constexpr uint64_t kPushPop = 59;
    constexpr uint64_t kStartEnd = 60;
    constexpr uint64_t kDomainCreate = 75;
    const std::string columns = "start end globalTid eventType text textId domainId";
    const auto textOf = [&](const Row& row) { return row.has(4) ? row.text(4) : stringAt(row, 5); };
    std::map<std::pair<uint64_t, uint64_t>, std::string> domains;
    file_.forEachRow("NVTX_EVENTS", columns, [&](const Row& row) {
      if (row[3] == kDomainCreate) domains[{row[2] >> kThreadBits, row[6]}] = textOf(row);
    });
    file_.forEachRow("NVTX_EVENTS", columns, [&](const Row& row) {
      if ((row[3] != kPushPop && row[3] != kStartEnd) || !row.has(1)) return;
      Event event{
          .category = Category::kNvtx,
          .name = textOf(row),
          .domain = domains[{row[2] >> kThreadBits, row[6]}],
          .style = row[3] == kPushPop ? trace::RangeStyle::kPushPop : trace::RangeStyle::kStartEnd};
      visit(row, event);
    });
  }

  // Only for the processes that have records, since nsys describes all of the host's.
  void readNotes() {
    const auto note = [&](uint64_t globalId, const Event& event) {
      const auto found = admitted_.find(globalId >> kThreadBits);
      if (found != admitted_.end() && found->second != nullptr)
        receiver_.visit(*found->second, event);
    };
    file_.forEachRow("ThreadNames", "globalTid nameId", [&](const Row& row) {
      Event event{Category::kName, stringAt(row, 1), origin_};
      event.numbers.set(Number::kThread, row[0] & kIdMask);
      note(row[0], event);
    });
    file_.forEachRow("TRACECUP_UNRECORDED", "globalPid start end", [&](const Row& row) {
      note(row[0], trace::markEvent(trace::Mark::kCaptureEnded, origin_ + row[1]));
      note(row[0], trace::markEvent(trace::Mark::kCaptureBegan, origin_ + row[2]));
    });
    file_.forEachRow(
        "DIAGNOSTIC_EVENT", "globalPid timestamp severity text diagnosticId", [&](const Row& row) {
          if (row[2] != 2 && row[2] != 3) return;
          const auto level =
              row[2] == 2 ? trace::DiagnosticLevel::kWarning : trace::DiagnosticLevel::kError;
          const std::string_view id = row.has(4) ? row.text(4) : trace::diagnostic_id::kUnknown;
          if (!row.text(3).starts_with("No NVTX events"))
            note(row[0], trace::diagnosticEvent(level, id, row.text(3), origin_ + row[1]));
        });
  }

  SqliteFile file_;
  uint64_t size_;
  const Receiver& receiver_;
  uint64_t rows_ = 0;
  uint64_t done_ = 0;
  // Times count from it, and may be negative.
  uint64_t origin_ = 1'000 * trace::kSecond;
  std::string host_;
  std::unordered_map<uint64_t, std::string> strings_;
  std::map<uint64_t, trace::Process> described_;
  std::map<uint64_t, const trace::Process*> admitted_;
};

}  // namespace

std::vector<trace::ReadProblem> readNsysSqlite(const std::string& path, const Receiver& receiver) {
  NsysImporter(path, receiver).read();
  return {};
}

}  // namespace tracecup::importing
