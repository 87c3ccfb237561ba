#pragma once

#include <deque>

#include "analysis/steps/detail_taker.h"
#include "analysis/steps/send_times.h"
#include "analysis/steps/series.h"

namespace tracecup::analysis {

// What one problem at one site takes, over all steps.
struct Cost {
  uint64_t onHost = 0;
  uint64_t exposed = 0;
  uint64_t calls = 0;
  uint64_t operations = 0;
  uint64_t kibibytes = 0;
  // Of a pause, with the time that each was seen for.
  std::map<TextId, uint64_t> seenAt;
  std::map<TextId, uint64_t> blockedIn;

  uint64_t time() const { return std::max(onHost, exposed); }
};
using Costs = std::map<std::pair<Problem, TextId>, Cost>;

// Splits the steps' time into parts, and adds it up by kernel, site and problem.
class Breakdown : public Walk::Observer {
 public:
  // `detail` may be null.
  Breakdown(const Walk& walk, const Steps& steps, const Texts& texts, DetailTaker* detail)
      : walk_(walk), steps_(steps), texts_(texts), detail_(detail) {}

  void onMove(const Move& move) override;
  void onGap(const Work& work) override;
  void onWork(const Work& work) override;
  void onExposed(const Exposure& work, uint64_t time) override;
  void onCommunication(uint64_t time) override;

  // Sets all but the process, the counts of steps and the savings.
  void fill(GpuSummary& summary);
  const Costs& costs() const { return costs_; }
  // For a pause, where it was seen.
  std::string siteOf(Problem problem, TextId site) const;

 private:
  // What is left of a move.
  struct HostTime {
    uint64_t start;
    uint64_t end;
    Part cause;
    TextId site;
  };

  void addToPart(Part part, uint64_t time);
  void addIdle(Part cause, TextId site, uint64_t until);
  void blameHost(uint64_t until);
  void addCollective(const Work& work);
  void keepLowestCollectives();

  const Walk& walk_;
  const Steps& steps_;
  const Texts& texts_;
  DetailTaker* detail_;

  // Since the GPU was last busy.
  std::deque<HostTime> host_;
  // Idle time before this has been given a cause.
  uint64_t blamedUntil_ = 0;
  TextId lastWait_ = 0;

  Series step_;
  std::array<Series, kPartCount> parts_;
  std::array<uint64_t, kPartCount> wholeParts_{};
  uint64_t communication_ = 0;
  uint64_t inCollectives_ = 0;
  uint64_t wholeCommunication_ = 0;
  std::unordered_map<TextId, std::pair<Part, Series>> kernels_;
  // By site, and then part.
  std::unordered_map<uint64_t, Series> sites_;
  Costs costs_;
  std::map<TextId, SendTimes> sends_;
  std::unordered_map<uint64_t, uint64_t> collectivesSoFar_;
  std::vector<Collective> collectives_;
};

}  // namespace tracecup::analysis
