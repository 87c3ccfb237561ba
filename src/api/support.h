// The compatibility table, at run time.
#pragma once

#include <cupti_result.h>

#include <cstdint>
#include <span>
#include <string_view>

namespace tracecup::api {

enum class Support : uint8_t { kNotSupported, kAccepted, kSupported };

struct SupportRow {
  std::string_view area;
  std::string_view name;
  // The enumerator's value, if it is one that this toolkit defines.
  int64_t value;
  Support support;
  std::string_view note;
};

std::span<const SupportRow> supportTable();

// For an activity kind, a domain or a resource callback. One without a row is not supported.
Support supportOf(std::string_view area, int64_t value);

// The result of a client's request to enable one of those, with a diagnostic unless it is
// supported.
CUptiResult checkSupport(std::string_view area, int64_t value);

}  // namespace tracecup::api
