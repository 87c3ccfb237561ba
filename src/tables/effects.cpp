#include "tables/effects.h"

#include <algorithm>
#include <iterator>

namespace tracecup::tables {
namespace {

using enum Effect;

struct Row {
  std::string_view family;
  Effects effects;
};

// NOLINTNEXTLINE(modernize-avoid-c-arrays): the generated rows give the size.
constexpr Row kEffectRows[] = {
#include "function_effects.inc"
};
static_assert(std::ranges::is_sorted(kEffectRows, {}, &Row::family));

}  // namespace

std::optional<Effects> findEffects(std::string_view name) {
  // nvcc's own entries start with underscores, and a version's suffixes each start with one.
  name.remove_prefix(std::min(name.find_first_not_of('_'), name.size()));
  const std::string_view family = name.substr(0, name.find('_'));
  const Row* row = std::ranges::lower_bound(kEffectRows, family, {}, &Row::family);
  if (row == std::end(kEffectRows) || row->family != family) return std::nullopt;
  return row->effects;
}

Effects effectsOf(std::string_view name) {
  return findEffects(name).value_or(Effects{kSubmits, kOrders, kEditsGraph, kUpdatesExecutable});
}

}  // namespace tracecup::tables
