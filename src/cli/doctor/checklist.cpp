#include "cli/doctor/checklist.h"

#include <cstdio>

#include "analysis/text.h"
#include "base/text/format.h"

namespace tracecup::cli {

void Checklist::print(std::string_view outcome, std::string_view topic, std::string_view text) {
  std::fputs(formatted("{:8} {:9} {}\n", outcome, topic, printable(text)).c_str(), stdout);
  // The probe is another process that writes to the same output, and the lines must stay in order.
  std::fflush(stdout);
}

}  // namespace tracecup::cli
