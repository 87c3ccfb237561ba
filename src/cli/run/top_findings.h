#pragma once

#include <system_error>

#include "analysis/explain/merge.h"
#include "analysis/explain/output.h"
#include "analysis/steps/summarise.h"
#include "base/text/printable.h"

namespace tracecup::cli {

// How a run's summary ends. If the temporary file fails, the rest of the summary is not affected.
class TopFindings {
 public:
  void add(const trace::Process& process, const trace::Event& event) try {
    if (failure_.empty()) timelines_.add(process, event);
  } catch (const std::system_error& error) {
    failure_ = error.what();
  }

  std::string text() try {
    if (!failure_.empty()) return noteOn(failure_);
    return explanationInBrief(analysis::mergeSummary({summarise(timelines_, {})}));
  } catch (const std::system_error& error) {
    return noteOn(error.what());
  }

 private:
  static std::string noteOn(std::string_view failure) {
    return "\nThere are no findings: " + printable(failure) + "\n";
  }

  analysis::Timelines timelines_;
  std::string failure_;
};

}  // namespace tracecup::cli
