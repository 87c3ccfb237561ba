#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

namespace tracecup::stacks::python {

// The line of the instruction at a byte offset, from a code object's co_linetable. Nothing for an
// instruction that has none, or a table that is damaged.
std::optional<int64_t> lineAt(int minorVersion, std::string_view table, int64_t firstLine,
                              uint64_t offset);

}  // namespace tracecup::stacks::python
