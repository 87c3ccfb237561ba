#pragma once

#include <algorithm>
#include <cmath>
#include <vector>

namespace tracecup::analysis {

// Between the two nearest values. 0 if there are none.
template <typename Value>
double quantileOf(std::vector<Value> values, double share) {
  if (values.empty()) return 0;
  const double place = share * static_cast<double>(values.size() - 1);
  const auto below = values.begin() + static_cast<ptrdiff_t>(place);
  std::ranges::nth_element(values, below);
  const Value above =
      below + 1 != values.end() ? *std::min_element(below + 1, values.end()) : *below;
  return std::lerp(static_cast<double>(*below), static_cast<double>(above),
                   place - std::floor(place));
}

}  // namespace tracecup::analysis
