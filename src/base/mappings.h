#pragma once

#include <cstdint>
#include <functional>
#include <string_view>

namespace tracecup {

struct Mapping {
  uintptr_t start = 0;
  uintptr_t end = 0;
  // Empty if it is of no file. Valid only during the visit.
  std::string_view path;
};

// This process's, by address. There are none if /proc cannot be read.
void forEachMapping(const std::function<void(const Mapping&)>& visit);

}  // namespace tracecup
