#define FMT_HEADER_ONLY
#include "base/text/format.h"

namespace tracecup {

std::string formatArguments(fmt::string_view pattern, fmt::format_args arguments) {
  return fmt::vformat(pattern, arguments);
}

}  // namespace tracecup
