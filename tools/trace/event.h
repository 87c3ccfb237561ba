#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

namespace tracecup::trace {

struct Argument {
  std::string_view name;
  std::variant<uint64_t, std::string> value;
};

// A slice of time, or an instant if `end` is 0. Times are wall-clock nanoseconds.
struct Event {
  std::string_view category;
  std::string_view name;
  uint64_t start = 0;
  uint64_t end = 0;
  std::vector<Argument> arguments;

  template <typename T>
  T argument(std::string_view wanted) const {
    for (const Argument& each : arguments) {
      const T* value = std::get_if<T>(&each.value);
      if (each.name == wanted && value != nullptr) return *value;
    }
    return {};
  }
};

}  // namespace tracecup::trace
