#include "tables/support.h"

#include <cupti.h>

namespace tracecup::tables {
namespace {

[[maybe_unused]] constexpr int64_t kNoValue = -1;

// NOLINTNEXTLINE(modernize-avoid-c-arrays): the generated rows give the size.
constexpr SupportRow kRows[] = {
#include "support_rows.inc"
};

}  // namespace

std::span<const SupportRow> supportTable() { return kRows; }

}  // namespace tracecup::tables
