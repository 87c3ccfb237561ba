#include <map>
#include <set>
#include <unordered_map>
#include <utility>

#include "analysis/recorded_time.h"
#include "analysis/text.h"
#include "export/exporter.h"
#include "export/nsys_schema.h"
#include "trace/fields.h"
#include "trace/format.h"
#include "trace/stacks.h"

namespace tracecup::exporting {
namespace {

using trace::Event;
using trace::Number;

class SqliteExporter : public Exporter {
 public:
  SqliteExporter(const std::string& path, uint64_t origin) : schema_(path), origin_(origin) {
    schema_.session.add({static_cast<int64_t>(origin)});
  }

  void add(const trace::Process& process, const Event& event) override {
    if (process_ != &process) enter(process);
    if (event.isCall() || event.mark) recorded_[globalPid()].add(event);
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
      case trace::Category::kCountedCalls:
        return schema_.countedCalls.add({startOf(event), globalPid(), idOf(event.name),
                                         number(event, Number::kCount),
                                         number(event, Number::kTotal)});
      case trace::Category::kProgress:
        return schema_.progress.add({startOf(event), globalPid(),
                                     numberOrNull(event, Number::kCount),
                                     numberOrNull(event, Number::kCollectives)});
      case trace::Category::kUnfinished:
        return addUnfinished(event);
      case trace::Category::kFrame:
        return stacks_[process.id].add(event.numbers[Number::kStack], trace::StackFrame::of(event));
      case trace::Category::kSample:
        schema_.samples.add(
            {++samples_, startOf(event), endOf(event), globalTid(event), idOrNull(event.site)});
        return addChain(schema_.sampledChains, samples_, event);
      case trace::Category::kOsCall:
        return schema_.osCalls.add(
            {startOf(event), endOf(event), kOsrtEventClass, globalTid(event), idOf(event.name)});
      case trace::Category::kMemory:
        return addMemory(event);
      case trace::Category::kCounter:
        return addCounter(event);
      case trace::Category::kLifecycle:
        return;
    }
  }

  void finish() override {
    for (const auto& [thread, name] : threadNames_) schema_.threads.add({name, thread});
    for (const auto& [process, recorded] : recorded_) {
      for (const auto& [start, end] : recorded.pauses())
        schema_.unrecorded.add(
            {static_cast<int64_t>(start - origin_), static_cast<int64_t>(end - origin_), process});
    }
    schema_.database.commit();
  }

 private:
  static int64_t number(const Event& event, Number key) {
    return static_cast<int64_t>(event.numbers[key]);
  }
  static Value numberOrNull(const Event& event, Number key) {
    return event.numbers.has(key) ? Value(number(event, key)) : Value();
  }
  // The value points into the text.
  static Value textOrNull(const std::string& text) { return text.empty() ? Value() : Value(text); }
  // Where a wait has no stream or no event, Nsight Systems has CUPTI's invalid id.
  static int64_t idOrInvalid(const Event& event, Number key) {
    return event.numbers.has(key) ? number(event, key) : UINT32_MAX;
  }
  // The payload's value in the column for type T. An integer is in both integer columns if it fits.
  template <typename T>
  static Value payloadAs(const Event& event) {
    const auto convert = []<typename Stored>(Stored value) -> Value {
      if constexpr (std::is_integral_v<T> && std::is_integral_v<Stored>) {
        if (std::in_range<T>(value)) return static_cast<int64_t>(value);
      } else if constexpr (std::is_same_v<T, Stored>) {
        return value;
      }
      return {};
    };
    return event.payload ? std::visit(convert, *event.payload) : Value();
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
    schema_.strings.add({id, validText(text)});
    return ids_.emplace(text, id).first->second;
  }

  Value idOrNull(std::string_view text) { return text.empty() ? Value() : Value(idOf(text)); }

  // nsys has a row for each frame of each stack, the innermost first.
  void addChain(SqlTable& table, int64_t id, const Event& event) {
    trace::Stacks& stacks = stacks_[process_->id];
    int64_t depth = 0;
    for (const uint64_t each : stacks.chainOf(event.numbers[Number::kStack])) {
      const trace::StackFrame& frame = *stacks.find(each);
      const auto orNull = [](uint64_t value) {
        return value != 0 ? Value(static_cast<int64_t>(value)) : Value();
      };
      table.add({id, idOf(frame.function), idOf(frame.file.empty() ? frame.module : frame.file),
                 int64_t{frame.function.empty() ? 1 : 0}, orNull(frame.address), depth++,
                 orNull(frame.line), textOrNull(validText(frame.code))});
    }
  }

  Value callchainOf(const Event& event) {
    if (!event.numbers.has(Number::kStack)) return {};
    const auto [entry, isNew] = callchains_.try_emplace(
        {process_->id, event.numbers[Number::kStack]}, callchains_.size() + 1);
    if (isNew) addChain(schema_.callchains, entry->second, event);
    return entry->second;
  }

  void addMemory(const Event& event) {
    schema_.memory.add({startOf(event), globalPid(), number(event, Number::kDevice),
                        number(event, Number::kAddress), number(event, Number::kBytes),
                        nsysCode(event.destinationMemory.value_or(trace::MemoryKind::kUnknown)),
                        int64_t{event.operation == trace::MemoryOperation::kRelease ? 1 : 0},
                        number(event, Number::kCorrelation), idOrNull(event.site)});
  }

  // The type is the device.
  void addCounter(const Event& event) {
    if (!event.counter) return;
    const int64_t device = number(event, Number::kDevice);
    const auto metric = static_cast<int64_t>(*event.counter);
    if (metrics_.emplace(device, metric).second)
      schema_.metricNames.add({device, metric, trace::wordFor(*event.counter)});
    schema_.metrics.add(
        {startOf(event), device, metric, number(event, Number::kValue), globalPid()});
  }

  void enter(const trace::Process& process) {
    process_ = &process;
    if (!processes_.insert(process.id).second) return;
    schema_.processes.add({globalPid(), int64_t{process.id}, validText(process.name),
                           validText(process.host),
                           process.rank ? Value(int64_t{process.rank->index}) : Value()});
  }

  // Every table of events on a stream starts with these columns.
  template <typename... Rest>
  void addOnStream(SqlTable& table, const Event& event, Rest... rest) {
    table.add({startOf(event), endOf(event), number(event, Number::kDevice),
               number(event, Number::kContext), idOrInvalid(event, Number::kStream),
               number(event, Number::kCorrelation), globalPid(), rest...});
  }

  // Every table of GPU work also ends with the error bound, the doubt and where it came from.
  template <typename... Rest>
  void addGpuWork(SqlTable& table, const Event& event, Rest... rest) {
    addOnStream(table, event, rest..., numberOrNull(event, Number::kErrorBound),
                event.doubt ? Value(trace::wordFor(*event.doubt)) : Value(), callchainOf(event),
                idOrNull(event.site), idOrNull(event.libraryCall));
  }

  void addKernel(const Event& event) {
    const int64_t name = idOf(event.name);
    const auto [shortName, isNew] = shortNames_.try_emplace(name);
    if (isNew) shortName->second = idOf(shortNameOf(event.name));
    const trace::Dimensions grid = event.grid.value_or(trace::Dimensions());
    const trace::Dimensions block = event.block.value_or(trace::Dimensions());
    const uint64_t dynamic = event.numbers[Number::kDynamicSharedBytes];
    addGpuWork(schema_.kernels, event, name, shortName->second,
               event.symbol.empty() ? name : idOf(event.symbol), number(event, Number::kRegisters),
               int64_t{grid.x}, int64_t{grid.y}, int64_t{grid.z}, int64_t{block.x},
               int64_t{block.y}, int64_t{block.z},
               static_cast<int64_t>(event.numbers[Number::kSharedBytes] - dynamic),
               static_cast<int64_t>(dynamic), numberOrNull(event, Number::kGraphNode),
               numberOrNull(event, Number::kGraph));
  }

  void addTransfer(const Event& event) {
    const int64_t destination =
        nsysCode(event.destinationMemory.value_or(trace::MemoryKind::kUnknown));
    const int64_t bytes = number(event, Number::kBytes);
    const Value node = numberOrNull(event, Number::kGraphNode);
    if (event.category == trace::Category::kMemset) {
      return addGpuWork(schema_.memsets, event, number(event, Number::kValue), bytes, node,
                        destination);
    }
    addGpuWork(schema_.copies, event, bytes,
               nsysCode(event.direction.value_or(trace::CopyDirection::kUnknown)),
               nsysCode(event.sourceMemory.value_or(trace::MemoryKind::kUnknown)), destination,
               numberOrNull(event, Number::kSourceDevice),
               numberOrNull(event, Number::kDestinationDevice), node);
  }

  void addCall(const Event& event) {
    schema_.calls.add({startOf(event), endOf(event),
                       int64_t{event.category == trace::Category::kDriver ? 1 : 0},
                       globalTid(event), number(event, Number::kCorrelation), idOf(event.name),
                       number(event, Number::kResult), callchainOf(event), idOrNull(event.site)});
    if (!event.wait) return;
    addOnStream(schema_.waits, event, nsysCode(*event.wait), idOrInvalid(event, Number::kEvent));
  }

  // A domain is named by an event of its own, in each process.
  int64_t domainOf(const Event& event) {
    if (event.domain.empty()) return 0;
    const std::string name = validText(event.domain);
    const auto [entry, isNew] = domains_.try_emplace({process_->id, name}, domains_.size() + 1);
    if (isNew) {
      schema_.nvtx.add({startOf(event), Value(), kNvtxDomainCreate, Value(), Value(), name,
                        globalTid(event), Value(), entry->second, Value(), Value(), Value()});
    }
    return entry->second;
  }

  void addNvtx(const Event& event) {
    const bool isRange = event.end != 0;
    if (event.library == "cuDNN" || event.library == "cuBLAS") {
      (event.library == "cuDNN" ? schema_.cudnn : schema_.cublas)
          .add({startOf(event), endOf(event), globalTid(event), idOf(event.name)});
    }
    const bool isStartEnd = event.style == trace::RangeStyle::kStartEnd;
    const NvtxEventType type = isStartEnd ? kNvtxStartEnd : kNvtxPushPop;
    const Number endThread =
        event.numbers.has(Number::kEndThread) ? Number::kEndThread : Number::kThread;
    schema_.nvtx.add({startOf(event), isRange ? Value(endOf(event)) : Value(),
                      isRange ? type : kNvtxMark, numberOrNull(event, Number::kNvtxCategory),
                      numberOrNull(event, Number::kColor), validText(event.name), globalTid(event),
                      isStartEnd ? Value(globalTid(event, endThread)) : Value(), domainOf(event),
                      payloadAs<uint64_t>(event), payloadAs<int64_t>(event),
                      payloadAs<double>(event), textOrNull(validText(event.data))});
  }

  // The reports of nsys join on the device's id alone, so a second row would count each kernel
  // twice.
  void addDevice(const Event& event) {
    if (!devices_.insert(number(event, Number::kDevice)).second) return;
    schema_.gpus.add({number(event, Number::kDevice), validText(event.name), validText(event.uuid),
                      number(event, Number::kBytes), number(event, Number::kMultiprocessors)});
  }

  void addUnfinished(const Event& event) {
    addOnStream(schema_.unfinished, event, idOf(event.name),
                Value(trace::wordFor(event.state.value_or(trace::WorkState::kUnknown))),
                numberOrNull(event, Number::kElapsed), numberOrNull(event, Number::kBehind),
                numberOrNull(event, Number::kGraphNode), textOrNull(validText(event.outerRange)),
                textOrNull(validText(event.innerRange)), textOrNull(validText(event.error)));
  }

  void addDiagnostic(const Event& event) {
    schema_.diagnostics.add({startOf(event),
                             nsysCode(event.level.value_or(trace::DiagnosticLevel::kError)),
                             validText(event.name), globalPid(), validText(event.diagnosticId)});
  }

  NsysSchema schema_;
  std::map<int64_t, analysis::RecordedTime> recorded_;
  uint64_t origin_;
  const trace::Process* process_ = nullptr;
  std::unordered_map<std::string, int64_t, trace::TextHash, std::equal_to<>> ids_;
  std::unordered_map<int64_t, int64_t> shortNames_;
  std::map<int64_t, int64_t> threadNames_;
  std::map<std::pair<uint32_t, std::string>, int64_t> domains_;
  std::set<uint32_t> processes_;
  std::set<int64_t> devices_;
  // By process, and by that and the stack.
  std::map<uint32_t, trace::Stacks> stacks_;
  std::map<std::pair<uint32_t, uint64_t>, int64_t> callchains_;
  int64_t samples_ = 0;
  std::set<std::pair<int64_t, int64_t>> metrics_;
};

}  // namespace

std::unique_ptr<Exporter> sqliteExporter(const std::string& path, uint64_t origin) {
  return std::make_unique<SqliteExporter>(path, origin);
}

}  // namespace tracecup::exporting
