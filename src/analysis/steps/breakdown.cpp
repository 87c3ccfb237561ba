#include "analysis/steps/breakdown.h"

#include "trace/names.h"

namespace tracecup::analysis {
namespace {

constexpr size_t kMostHostTimes = 1U << 16U;
constexpr size_t kMostCollectives = 2048;

uint64_t keyOfSite(TextId site, Part part) {
  return uint64_t{site} << 8U | static_cast<uint8_t>(part);
}

Part partOfWork(const Span& work) {
  if (work.kind == SpanKind::kCopy) return Part::kCopies;
  return work.kind == SpanKind::kCompute ? Part::kCompute : Part::kCommunication;
}

// The longest first. Those of one name and part become one.
std::vector<Figure> joinedAndRanked(std::vector<Figure> figures) {
  std::ranges::sort(figures, {},
                    [](const Figure& each) { return std::tie(each.name, each.part, each.mean); });
  std::vector<Figure> joined;
  for (Figure& each : figures) {
    if (joined.empty() || joined.back().name != each.name || joined.back().part != each.part) {
      joined.push_back(std::move(each));
      continue;
    }
    joined.back().add(each);
  }
  std::ranges::stable_sort(joined, std::greater(), &Figure::mean);
  return joined;
}

}  // namespace

void Breakdown::addToPart(Part part, uint64_t time) {
  wholeParts_[static_cast<size_t>(part)] += time;
  if (const auto step = walk_.step()) {
    parts_[static_cast<size_t>(part)].add(*step, steps_.times.size(), time, 0);
    step_.add(*step, steps_.times.size(), time, 0);
  }
}

void Breakdown::addIdle(Part cause, TextId site, uint64_t until) {
  if (until <= blamedUntil_) return;
  const uint64_t from = std::exchange(blamedUntil_, until);
  addToPart(cause, until - from);
  if (const auto step = walk_.step())
    sites_[keyOfSite(site, cause)].add(*step, steps_.times.size(), until - from, 0);
  if (detail_ != nullptr) detail_->addIdle(cause, site, {from, until});
}

void Breakdown::blameHost(uint64_t until) {
  for (; !host_.empty() && host_.front().start < until; host_.pop_front()) {
    const HostTime& first = host_.front();
    addIdle(first.cause, first.site, std::min(first.end, until));
    if (first.end > until) return;
  }
}

void Breakdown::onMove(const Move& move) {
  if (move.blocks()) lastWait_ = move.site;
  if (move.end > walk_.busyUntil() && walk_.busyUntil() != 0)
    host_.push_back({move.start, move.end, move.cause,
                     move.cause == Part::kSynchronisation ? lastWait_ : move.site});
  if (host_.size() > kMostHostTimes) {
    blamedUntil_ = std::max({blamedUntil_, walk_.busyUntil(), host_.front().start});
    blameHost(host_[kMostHostTimes / 2].start);
  }
  if (detail_ != nullptr) detail_->addMove(move);
  const std::optional<Problem> problem = move.problem();
  if (!problem || !walk_.step()) return;
  Cost& cost = costs_[{*problem, move.site}];
  const uint64_t time = move.end - move.start;
  cost.onHost += time;
  // A small copy and the wait after it are one.
  ++(move.role == Role::kWait && move.launchNumber ? cost.operations : cost.calls);
  if (move.seenAt != 0) cost.seenAt[move.seenAt] += time;
  if (move.blockedIn != 0) cost.blockedIn[move.blockedIn] += time;
}

void Breakdown::onGap(const Work& work) {
  const uint64_t start = work.span.start;
  blamedUntil_ = std::max(blamedUntil_, work.idleSince);
  const Launch* launch = work.launch;
  if (start - work.idleSince <= kLaunchLatency &&
      (launch == nullptr || launch->submitted <= work.idleSince)) {
    addIdle(Part::kBetweenKernels, work.site, start);
  } else if (launch == nullptr) {
    blameHost(start);
    addIdle(Part::kHost, work.site, start);
  } else {
    blameHost(isBlockingCopy(launch->role) ? start : std::min(start, launch->submitted));
    const bool isLate = start > std::max(launch->submitted, work.idleSince) + 2 * kLaunchLatency;
    addIdle(isLate ? Part::kOtherStream : Part::kLaunchBound, work.site, start);
  }
  while (!host_.empty() && host_.front().end <= std::max(work.span.end, walk_.busyUntil()))
    host_.pop_front();
}

void Breakdown::keepLowestCollectives() {
  std::ranges::sort(collectives_, {},
                    [](const Collective& each) { return std::pair(each.key, each.start); });
  collectives_.resize(std::min(collectives_.size(), kMostCollectives));
}

// Without its call's number it is known by how many like it came before, and by its group.
void Breakdown::addCollective(const Work& work) {
  const Span& span = work.span;
  const std::string_view name = texts_[span.name];
  // Which ranks take part is not known.
  if (trace::isSendOrReceive(name)) {
    if (walk_.step()) sends_[work.site].add(span.duration());
    return;
  }
  const uint64_t kind = combined(trace::TextHash()(name), span.value);
  const uint64_t byOrder = combined(kind, collectivesSoFar_[kind]++);
  const bool isNumbered = work.launch != nullptr && work.launch->collective != 0;
  if (!walk_.step()) return;
  inCollectives_ += span.duration();
  collectives_.push_back(
      {isNumbered ? combined(0, work.launch->collective) : byOrder, span.start, span.end});
  if (collectives_.size() == 2 * kMostCollectives) keepLowestCollectives();
}

void Breakdown::onWork(const Work& work) {
  const Span& span = work.span;
  if (span.kind == SpanKind::kCommunication) addCollective(work);
  const Part part = partOfWork(span);
  if (detail_ != nullptr) detail_->addWork(work, part, walk_.step().has_value());
  const std::optional<size_t> step = walk_.step();
  if (!step) return;
  auto& [kind, series] = kernels_[span.name];
  kind = part;
  series.add(*step, steps_.times.size(), span.duration());
  sites_[keyOfSite(work.site, part)].add(*step, steps_.times.size(), span.duration());
  if (const std::optional<Problem> problem = work.problem()) {
    Cost& cost = costs_[{*problem, work.site}];
    ++cost.operations;
    cost.kibibytes += span.kind == SpanKind::kCopy ? span.value : 0;
  }
}

void Breakdown::onExposed(const Exposure& work, uint64_t time) {
  addToPart(work.part, time);
  if (work.problem && walk_.step()) costs_[{*work.problem, work.site}].exposed += time;
}

void Breakdown::onCommunication(uint64_t time) {
  wholeCommunication_ += time;
  communication_ += walk_.step() ? time : 0;
}

std::string Breakdown::siteOf(Problem problem, TextId site) const {
  if (problem != Problem::kHostWork) return std::string(texts_[site]);
  if (const auto cost = costs_.find({problem, site}); cost != costs_.end()) {
    if (const TextId seen = heaviestOf(cost->second.seenAt, cost->second.onHost / 20))
      return std::string(texts_[seen]);
  }
  return site != 0 ? std::string(texts_[site]).append(kJustBefore) : "";
}

void Breakdown::fill(GpuSummary& summary) {
  const uint64_t inEach = steps_.inEach;
  summary.step = step_.figure("", Part::kCompute, inEach);
  for (size_t part = 0; part < kPartCount; ++part)
    summary.parts[part] = parts_[part].figure("", static_cast<Part>(part), inEach);
  summary.communication = static_cast<double>(communication_) / static_cast<double>(steps_.count());
  summary.inCollectives = static_cast<double>(inCollectives_) / static_cast<double>(steps_.count());
  for (const auto& [site, sends] : sends_)
    summary.waitInSends += static_cast<double>(sends.wait()) / static_cast<double>(steps_.count());
  summary.wholeParts = wholeParts_;
  summary.wholeCommunication = wholeCommunication_;
  for (auto& [name, kernel] : kernels_)
    summary.kernels.push_back(
        kernel.second.figure(std::string(texts_[name]), kernel.first, inEach));
  for (auto& [key, series] : sites_) {
    const auto part = static_cast<Part>(key & 0xFFU);
    const Problem problem = part == Part::kHost ? Problem::kHostWork : Problem::kLaunches;
    summary.sites.push_back(
        series.figure(siteOf(problem, static_cast<TextId>(key >> 8U)), part, inEach));
  }
  summary.kernels = joinedAndRanked(std::move(summary.kernels));
  summary.sites = joinedAndRanked(std::move(summary.sites));
  keepLowestCollectives();
  summary.collectives = collectives_;
}

}  // namespace tracecup::analysis
