#include <charconv>
#include <map>
#include <set>
#include <unordered_map>

#include "analysis/text.h"
#include "export/exporter.h"
#include "export/nsys_schema.h"
#include "trace/fields.h"
#include "trace/format.h"

namespace tracecup::exporting {
namespace {

using trace::Event;
using trace::Number;
using trace::Text;

class SqliteExporter : public Exporter {
 public:
  SqliteExporter(const std::string& path, uint64_t origin) : schema_(path), origin_(origin) {
    schema_.session.add({static_cast<int64_t>(origin)});
  }

  void add(const trace::Process& process, const Event& event) override {
    if (process_ != &process) enter(process);
    switch (event.category) {
      case trace::Category::kKernel:
        return addKernel(event);
      case trace::Category::kCopy:
      case trace::Category::kMemset:
        return addTransfer(event);
      case trace::Category::kRuntime:
      case trace::Category::kDriver:
        return addCall(event);
      case trace::Category::kNvtx:
        return addNvtx(event);
      case trace::Category::kOverhead:
        return schema_.overhead.add(
            {startOf(event), endOf(event), globalTid(event), idOf(event.name), int64_t{0}});
      case trace::Category::kDevice:
        return addDevice(event);
      case trace::Category::kName:
        if (event.numbers.has(Number::kThread)) threadNames_[globalTid(event)] = idOf(event.name);
        return;
      case trace::Category::kDiagnostic:
        return addDiagnostic(event);
      case trace::Category::kMeta:
        return;
    }
  }

  void finish() override {
    for (const auto& [thread, name] : threadNames_) schema_.threads.add({name, thread});
    schema_.database.commit();
  }

 private:
  static int64_t number(const Event& event, Number key) {
    return static_cast<int64_t>(event.numbers[key]);
  }
  static Value numberOrNull(const Event& event, Number key) {
    return event.numbers.has(key) ? Value(number(event, key)) : Value();
  }
  // Where a wait has no stream or no event, Nsight Systems has CUPTI's invalid id.
  static int64_t idOrInvalid(const Event& event, Number key) {
    return event.numbers.has(key) ? number(event, key) : UINT32_MAX;
  }
  template <typename T>
  static Value parsed(std::string_view text) {
    T value{};
    const auto [end, error] = std::from_chars(text.begin(), text.end(), value);
    if (error != std::errc() || end != text.end()) return {};
    return static_cast<std::conditional_t<std::is_integral_v<T>, int64_t, double>>(value);
  }

  int64_t startOf(const Event& event) const { return static_cast<int64_t>(event.start - origin_); }
  int64_t endOf(const Event& event) const {
    return static_cast<int64_t>(std::max(event.start, event.end) - origin_);
  }
  int64_t globalPid() const { return int64_t{process_->id} << 24U; }
  int64_t globalTid(const Event& event, Number key = Number::kThread) const {
    return globalPid() | (number(event, key) & 0xFFFFFF);
  }

  int64_t idOf(std::string_view text) {
    if (const auto found = ids_.find(text); found != ids_.end()) return found->second;
    const auto id = static_cast<int64_t>(ids_.size());
    schema_.strings.add({id, analysis::validText(text)});
    return ids_.emplace(text, id).first->second;
  }

  void enter(const trace::Process& process) {
    process_ = &process;
    if (!processes_.insert(process.id).second) return;
    schema_.processes.add({globalPid(), int64_t{process.id}, analysis::validText(process.name),
                           analysis::validText(process.host),
                           process.rank ? Value(int64_t{process.rank->index}) : Value()});
  }

  // The tables of what happens on a stream begin alike.
  template <typename... Rest>
  void addOnStream(SqlTable& table, const Event& event, Rest... rest) {
    table.add({startOf(event), endOf(event), number(event, Number::kDevice),
               number(event, Number::kContext), idOrInvalid(event, Number::kStream),
               number(event, Number::kCorrelation), globalPid(), rest...});
  }

  // Those of GPU work also end alike.
  template <typename... Rest>
  void addGpuWork(SqlTable& table, const Event& event, Rest... rest) {
    const std::string doubt = analysis::validText(event.texts[Text::kDoubt]);
    addOnStream(table, event, rest..., numberOrNull(event, Number::kErrorBound),
                event.texts.has(Text::kDoubt) ? Value(doubt) : Value());
  }

  void addKernel(const Event& event) {
    const int64_t name = idOf(event.name);
    const auto [shortName, isNew] = shortNames_.try_emplace(name);
    if (isNew) shortName->second = idOf(shortNameOf(event.name));
    const auto grid = extentOf(event.texts[Text::kGrid]);
    const auto block = extentOf(event.texts[Text::kBlock]);
    const uint64_t dynamic = event.numbers[Number::kDynamicSharedBytes];
    addGpuWork(schema_.kernels, event, name, shortName->second,
               event.texts.has(Text::kSymbol) ? idOf(event.texts[Text::kSymbol]) : name,
               number(event, Number::kRegisters), grid[0], grid[1], grid[2], block[0], block[1],
               block[2], static_cast<int64_t>(event.numbers[Number::kSharedBytes] - dynamic),
               static_cast<int64_t>(dynamic), numberOrNull(event, Number::kGraphNode),
               numberOrNull(event, Number::kGraph));
  }

  void addTransfer(const Event& event) {
    const MemoryKinds kinds = memoryKindsOf(event.name);
    const int64_t bytes = number(event, Number::kBytes);
    const Value node = numberOrNull(event, Number::kGraphNode);
    if (event.category == trace::Category::kMemset) {
      return addGpuWork(schema_.memsets, event, number(event, Number::kValue), bytes, node,
                        kinds.destination);
    }
    addGpuWork(schema_.copies, event, bytes, kinds.direction, kinds.source, kinds.destination,
               numberOrNull(event, Number::kSourceDevice),
               numberOrNull(event, Number::kDestinationDevice), node);
  }

  void addCall(const Event& event) {
    schema_.calls.add({startOf(event), endOf(event),
                       int64_t{event.category == trace::Category::kDriver ? 1 : 0},
                       globalTid(event), number(event, Number::kCorrelation), idOf(event.name),
                       number(event, Number::kResult)});
    if (!event.texts.has(Text::kWait)) return;
    const size_t type = trace::indexIn(trace::kWaits, event.texts[Text::kWait]);
    addOnStream(schema_.waits, event, static_cast<int64_t>(type % trace::kWaits.size()),
                idOrInvalid(event, Number::kEvent));
  }

  // A domain is named by an event of its own, in each process.
  int64_t domainOf(const Event& event) {
    if (event.texts[Text::kDomain].empty()) return 0;
    const std::string name = analysis::validText(event.texts[Text::kDomain]);
    const auto [entry, isNew] = domains_.try_emplace({process_->id, name}, domains_.size() + 1);
    if (isNew) {
      schema_.nvtx.add({startOf(event), Value(), kNvtxDomainCreate, Value(), Value(), name,
                        globalTid(event), Value(), entry->second, Value(), Value(), Value()});
    }
    return entry->second;
  }

  void addNvtx(const Event& event) {
    const bool isRange = event.end != 0;
    const bool isStartEnd = event.texts[Text::kStyle] == trace::kStartEnd;
    const NvtxEventType type = isStartEnd ? kNvtxStartEnd : kNvtxPushPop;
    const Number ender =
        event.numbers.has(Number::kEndThread) ? Number::kEndThread : Number::kThread;
    const std::string_view payload = event.texts[Text::kPayload];
    const bool isWhole = payload.find_first_of(".en") == payload.npos;
    schema_.nvtx.add({startOf(event), isRange ? Value(endOf(event)) : Value(),
                      isRange ? type : kNvtxMark, numberOrNull(event, Number::kNvtxCategory),
                      numberOrNull(event, Number::kColor), analysis::validText(event.name),
                      globalTid(event), isStartEnd ? Value(globalTid(event, ender)) : Value(),
                      domainOf(event), parsed<uint64_t>(payload), parsed<int64_t>(payload),
                      isWhole ? Value() : parsed<double>(payload)});
  }

  // Reports join on the id alone, so a second row for it would count each kernel twice.
  void addDevice(const Event& event) {
    if (!devices_.insert(number(event, Number::kDevice)).second) return;
    schema_.gpus.add({number(event, Number::kDevice), analysis::validText(event.name),
                      analysis::validText(event.texts[Text::kUuid]), number(event, Number::kBytes),
                      number(event, Number::kMultiprocessors)});
  }

  void addDiagnostic(const Event& event) {
    constexpr std::array kLevels{trace::kNote, trace::kWarning, trace::kError};
    const size_t level = trace::indexIn(kLevels, event.texts[Text::kSeverity]) + 1;
    schema_.diagnostics.add({startOf(event), static_cast<int64_t>(level),
                             analysis::validText(event.name), globalPid()});
  }

  NsysSchema schema_;
  uint64_t origin_;
  const trace::Process* process_ = nullptr;
  std::unordered_map<std::string, int64_t, trace::TextHash, std::equal_to<>> ids_;
  std::unordered_map<int64_t, int64_t> shortNames_;
  std::map<int64_t, int64_t> threadNames_;
  std::map<std::pair<uint32_t, std::string>, int64_t> domains_;
  std::set<uint32_t> processes_;
  std::set<int64_t> devices_;
};

}  // namespace

std::unique_ptr<Exporter> sqliteExporter(const std::string& path, uint64_t origin) {
  return std::make_unique<SqliteExporter>(path, origin);
}

}  // namespace tracecup::exporting
