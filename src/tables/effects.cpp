#include "dispatch/effects.h"

#include <algorithm>
#include <iterator>

namespace tracecup::dispatch {
namespace {

using enum Effect;

struct Row {
  std::string_view family;
  Effects effects;
};

// NOLINTNEXTLINE(modernize-avoid-c-arrays): the generated rows give the size.
constexpr Row kRows[] = {
#include "function_effects.inc"
};
static_assert(std::ranges::is_sorted(kRows, {}, &Row::family));

}  // namespace

Effects effectsOf(std::string_view name) {
  // Only the suffixes of a function's versions have an underscore.
  const std::string_view family = name.substr(0, name.find('_'));
  const Row* row = std::ranges::lower_bound(kRows, family, {}, &Row::family);
  if (row != std::end(kRows) && row->family == family) return row->effects;
  return {kSubmits, kOrders, kEditsGraph, kUpdatesExecutable};
}

}  // namespace tracecup::dispatch
