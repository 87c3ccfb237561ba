#include "import/kineto_events.h"

#include <charconv>
#include <cmath>

#include "trace/names.h"

namespace tracecup::importing {
namespace {

using trace::Category;
using trace::Number;
using enum KinetoEntry::Member;

// Older versions write a thread as "stream 7", or in quotes.
uint64_t numberIn(std::string_view text) {
  uint64_t number = 0;
  const size_t first = std::min(text.find_first_of("0123456789"), text.size());
  std::from_chars(text.begin() + first, text.end(), number);
  return number;
}

// By digits, since a double cannot hold the nanoseconds since 1970.
std::optional<uint64_t> nanosecondsIn(const std::string& microseconds) {
  constexpr uint64_t kLatest = 4'000'000'000'000'000;
  uint64_t whole = 0;
  const char* end = microseconds.data() + microseconds.size();
  const auto [rest, error] = std::from_chars(microseconds.data(), end, whole);
  if (error != std::errc() || whole > kLatest) return std::nullopt;
  if (std::any_of(rest, end, [](char each) { return each == 'e' || each == 'E'; })) {
    const double value = std::strtod(microseconds.c_str(), nullptr);
    return value <= kLatest ? std::optional<uint64_t>(std::llround(value * 1000)) : std::nullopt;
  }
  const char* digit = rest != end && *rest == '.' ? rest + 1 : end;
  for (int place = 0; place < 3; ++place) whole = whole * 10 + (digit != end ? *digit++ - '0' : 0);
  return whole;
}

trace::MemoryKind memoryNamed(std::string_view word) {
  std::string lower(word);
  if (!lower.empty()) lower[0] = static_cast<char>(std::tolower(static_cast<uint8_t>(lower[0])));
  return trace::valueOfWord<trace::MemoryKind>(lower).value_or(trace::MemoryKind::kUnknown);
}

std::string_view between(std::string_view text, std::string_view before, std::string_view after) {
  const size_t found = text.find(before);
  if (found == std::string_view::npos) return {};
  text.remove_prefix(found + before.size());
  return text.substr(0, text.find(after));
}

// Such as "train.py(12): step". PyTorch cuts off the folders of the search path, so its own
// functions and Python's are known only by their names.
bool isUsersFunction(std::string_view name) {
  static constexpr auto kOthers =
      trace::words("torch/", "triton/", "<", "multiprocessing/", "concurrent/", "threading.py",
                   "contextlib.py", "runpy.py", "queue.py", "selectors.py", "functools.py");
  return name.find(".py(") != std::string_view::npos &&
         std::ranges::none_of(kOthers, [&](auto each) { return name.starts_with(each); });
}

}  // namespace

void KinetoEvents::visit(const KinetoEntry& entry, trace::Event& event) {
  const std::optional<uint64_t> start = nanosecondsIn(entry.members[kTime]);
  const std::optional<uint64_t> duration = nanosecondsIn(entry.members[kDuration]);
  const bool isInstant = event.category == Category::kName;
  if (!start || (!duration && !isInstant)) {
    untimed_ += isInstant ? 0 : 1;
    return;
  }
  if (!process_) {
    base_ = numberIn(header_.baseTime) % (uint64_t{1} << 62U);
    const auto pid = static_cast<uint32_t>(numberIn(entry.members[kPid]));
    trace::Process process{pid, pid, base_ + *start, "python", header_.host};
    const trace::Rank rank{static_cast<uint32_t>(numberIn(header_.rank)),
                           static_cast<uint32_t>(numberIn(header_.rankCount))};
    if (!header_.rank.empty() && rank.count != 1) process.rank = rank;
    // Ranks in containers may share all that tells processes apart.
    process.began += rank.index;
    process_ = receiver_.admit(std::move(process));
  }
  event.start = base_ + *start;
  // An end of 0 would be none.
  if (!isInstant) event.end = std::max<uint64_t>(event.start + *duration, 1);
  latest_ = std::max(latest_, event.end);
  if (*process_ != nullptr) receiver_.visit(**process_, event);
}

void KinetoEvents::addWork(const KinetoEntry& entry, Category category) {
  const auto& members = entry.members;
  const std::string_view given = members[kName];
  trace::Event event{category, given};
  std::string name;
  if (category == Category::kKernel) {
    event.grid = trace::parseDimensions(members[kGrid]);
    event.block = trace::parseDimensions(members[kBlock]);
  } else if (category == Category::kMemset) {
    event.destinationMemory = memoryNamed(between(given, "(", ")"));
    event.name = name = trace::memsetName(*event.destinationMemory);
  } else {
    event.direction = trace::valueOfWord<trace::CopyDirection>(between(given, " ", " "))
                          .value_or(trace::CopyDirection::kUnknown);
    event.sourceMemory = memoryNamed(between(given, "(", " ->"));
    event.destinationMemory = memoryNamed(between(given, "-> ", ")"));
    event.name = name =
        trace::copyName(*event.direction, *event.sourceMemory, *event.destinationMemory);
  }
  event.numbers.set(Number::kDevice, numberIn(members[members[kDevice].empty() ? kPid : kDevice]));
  event.numbers.set(Number::kStream,
                    numberIn(members[members[kStream].empty() ? kThread : kStream]));
  for (const auto& [member, key] :
       {std::pair(kContext, Number::kContext), std::pair(kCorrelation, Number::kCorrelation),
        std::pair(kBytes, Number::kBytes)}) {
    if (!members[member].empty()) event.numbers.set(key, numberIn(members[member]));
  }
  if (!members[kGroup].empty())
    event.numbers.set(Number::kCommunicator, trace::TextHash()(members[kGroup]) >> 1U);
  visit(entry, event);
}

void KinetoEvents::addRange(const KinetoEntry& entry, std::string_view domain) {
  trace::Event event{.category = Category::kNvtx,
                     .name = entry.members[kName],
                     .domain = domain,
                     .style = trace::RangeStyle::kPushPop};
  event.numbers.set(Number::kThread, numberIn(entry.members[kThread]));
  visit(entry, event);
}

void KinetoEvents::add(const KinetoEntry& entry) {
  const std::string_view name = entry.members[kName];
  const uint64_t thread = numberIn(entry.members[kThread]);
  if (name == "thread_name" && process_ && entry.members[kGivenName].starts_with("thread")) {
    trace::Event event{Category::kName, between(entry.members[kGivenName], "(", ")")};
    event.numbers.set(Number::kThread, thread);
    return visit(entry, event);
  }
  if (entry.members[kPhase] != "X") return;
  // The capitalised ones are from before PyTorch 1.13.
  const std::string_view kind = entry.members[kCategory];
  if (kind == "cpu_op" || kind == "Operator") return addRange(entry, trace::kOperatorDomain);
  if (kind == "user_annotation") return addRange(entry, "");
  if (kind == "python_function" && isUsersFunction(name))
    return addRange(entry, trace::kFunctionDomain);
  if (kind == "kernel" || kind == "Kernel") return addWork(entry, Category::kKernel);
  if (kind == "gpu_memcpy" || kind == "Memcpy") return addWork(entry, Category::kCopy);
  if (kind == "gpu_memset" || kind == "Memset") return addWork(entry, Category::kMemset);
  if (kind != "cuda_runtime" && kind != "cuda_driver" && kind != "Runtime") return;
  trace::Event event{kind == "cuda_driver" ? Category::kDriver : Category::kRuntime, name};
  event.submitsWork = trace::looksLikeSubmission(name);
  event.numbers.set(Number::kThread, thread);
  event.numbers.set(Number::kCorrelation, numberIn(entry.members[kCorrelation]));
  visit(entry, event);
}

}  // namespace tracecup::importing
