#pragma once

#include <array>
#include <cstdarg>
#include <cstdio>
#include <string>

namespace tracecup::differential {

[[gnu::format(printf, 1, 2)]] inline std::string text(const char* format, ...) {
  std::array<char, 400> buffer{};
  va_list arguments;
  va_start(arguments, format);
  std::vsnprintf(buffer.data(), buffer.size(), format, arguments);
  va_end(arguments);
  return buffer.data();
}

}  // namespace tracecup::differential
