#include "delivery/doubt_ledger.h"

#include <algorithm>
#include <utility>
#include <vector>

#include "base/diagnostics.h"
#include "base/text/demangle.h"
#include "base/text/format.h"

namespace tracecup::delivery {
namespace {

using timing::Doubt;

// A name is doubtful once its doubt is all of these.
constexpr Nanoseconds kLeastDoubt = 200 * kMicrosecond;
constexpr Nanoseconds kOnePartOfOwnTime = 8;
constexpr Nanoseconds kOnePartOfAllTime = 200;

constexpr Nanoseconds kGrowthToReportAgain = 10;
// Each is a diagnostic of its own, and they must leave room for others.
constexpr size_t kMostLists = 200;
constexpr size_t kMostNamesShown = 5;
constexpr size_t kLongestNameShown = 80;

const char* accountNameOf(const records::GpuRecord& record) {
  switch (record.common.kind) {
    case CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL:
      return record.kernel.name;
    case CUPTI_ACTIVITY_KIND_MEMSET:
      return "memsets";
    case CUPTI_ACTIVITY_KIND_GRAPH_TRACE:
      return "graphs";
    default:
      return "copies";
  }
}

std::string readable(const char* name) {
  std::string text = demangle(name);
  if (text.size() > kLongestNameShown) text.replace(kLongestNameShown, text.size(), "...");
  return text;
}

const char* explanationOf(Doubt cause) {
  switch (cause) {
    case Doubt::kCrowded:
      return "they may have waited for other streams' work";
    case Doubt::kOverlap:
      return "they are dependent launches whose early start could not be seen";
    case Doubt::kShared:
      return "they were timed together with other work on their stream";
    default:
      return "tracecup's polling thread could not keep up or had no core to run on";
  }
}

}  // namespace

void DoubtLedger::add(const records::GpuRecord& record, const timing::Interval& interval) {
  Account& account = accounts_[accountNameOf(record)];
  ++account.records;
  account.time += interval.duration();
  time_ += interval.duration();
  // Staging is in every large pageable copy, and the user can do nothing about it.
  if (interval.doubt == Doubt::kNone || interval.doubt == Doubt::kStaging) return;
  // All operations of a blind spell have its length as their bound, but share it.
  const Nanoseconds doubt = interval.doubt == Doubt::kCrowded
                                ? interval.error
                                : std::min(interval.error, interval.duration());
  ++account.estimates;
  account.doubt += doubt;
  account.doubtByCause[static_cast<size_t>(interval.doubt)] += doubt;
  account.largestBound = std::max(account.largestBound, interval.error);
  hasNewDoubt_ = true;
}

void DoubtLedger::report() {
  if (!std::exchange(hasNewDoubt_, false)) return;
  std::array<std::vector<std::pair<const char*, Account*>>, kDoubts> byCause;
  for (auto& [name, account] : accounts_) {
    const Nanoseconds least =
        std::max({kLeastDoubt, account.time / kOnePartOfOwnTime, time_ / kOnePartOfAllTime,
                  account.reportedDoubt * kGrowthToReportAgain});
    if (account.doubt < least) continue;
    account.reportedDoubt = account.doubt;
    const auto& causes = account.doubtByCause;
    byCause[std::max_element(causes.begin(), causes.end()) - causes.begin()].emplace_back(name,
                                                                                          &account);
  }
  for (size_t cause = 0; cause < kDoubts; ++cause) {
    auto& doubtful = byCause[cause];
    if (doubtful.empty()) continue;
    std::sort(doubtful.begin(), doubtful.end(),
              [](const auto& a, const auto& b) { return a.second->doubt > b.second->doubt; });
    std::string list;
    uint64_t estimates = 0;
    for (size_t i = 0; i < doubtful.size(); ++i) {
      const auto& [name, account] = doubtful[i];
      estimates += account->estimates;
      if (i >= kMostNamesShown) continue;
      list +=
          formatted("{}{} ({}% of the records, by up to {} us)", i == 0 ? "" : ", ", readable(name),
                    (100 * account->estimates + account->records - 1) / account->records,
                    (account->largestBound + kMicrosecond - 1) / kMicrosecond);
    }
    if (doubtful.size() > kMostNamesShown)
      list += formatted(" and {} more", doubtful.size() - kMostNamesShown);
    if (++lists_ > kMostLists) list = "yet more work";
    warn(diagnostic::kEstimatedTimes,
         formatted("the times of {} are estimates, because {}", list,
                   explanationOf(static_cast<Doubt>(cause))),
         estimates);
  }
}

}  // namespace tracecup::delivery
