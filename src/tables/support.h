// The compatibility table, at run time.
#pragma once

#include <cstdint>
#include <span>
#include <string_view>

namespace tracecup::tables {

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

}  // namespace tracecup::tables
