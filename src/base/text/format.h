// fmt::format, with fmt's implementation compiled once. Its header-only mode, which a
// self-contained library needs, would cost every file that formats several seconds.
#pragma once

#include <fmt/core.h>

#include <string>

namespace tracecup {

[[gnu::cold]] std::string formatArguments(fmt::string_view pattern, fmt::format_args arguments);

template <typename... Values>
std::string formatted(fmt::format_string<const Values&...> pattern, const Values&... values) {
  return formatArguments(pattern, fmt::make_format_args(values...));
}

}  // namespace tracecup
