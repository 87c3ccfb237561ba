// Works out how much sooner the steps would end without a problem.
//
// For each hypothesis it keeps two leads: how much earlier than in the trace the host would be at
// this point, and the GPU. What is taken out adds to one of them. Work cannot start before its
// call, which limits the GPU's lead, and a wait cannot end before the work, which limits the
// host's. So time that is saved where the other side is the limit counts for nothing.
#pragma once

#include "analysis/steps/walk.h"

namespace tracecup::analysis {

struct Hypothesis {
  Problem problem;
  // Without one, the problem is gone everywhere.
  std::optional<TextId> site;

  bool covers(std::optional<Problem> other, TextId otherSite) const {
    return other == problem && site.value_or(otherSite) == otherSite;
  }
};

class WhatIf : public Walk::Observer {
 public:
  WhatIf(const Walk& walk, const std::vector<Hypothesis>& hypotheses);

  void onMove(const Move& move) override;
  void onGap(const Work& work) override;
  void onExposed(const Exposure& work, uint64_t time) override;

  // Over all steps.
  int64_t savingOf(size_t hypothesis) const { return cases_[hypothesis].saved; }

 private:
  struct Case {
    Hypothesis hypothesis;
    int64_t hostLead = 0;
    int64_t gpuLead = 0;
    int64_t saved = 0;
  };

  void setGpuLead(Case& each, int64_t lead) const;
  void finishLastMove();

  const Walk& walk_;
  std::vector<Case> cases_;
  // How long it has waited shows only once the work that it waited for has gone by.
  std::optional<Move> lastMove_;
  std::optional<Problem> lastProblem_;
  bool wasQueueFull_ = false;
  uint32_t lastStarted_ = 0;
  // The host's leads at each recent launch.
  std::vector<int64_t> leadsAtLaunch_;
};

}  // namespace tracecup::analysis
