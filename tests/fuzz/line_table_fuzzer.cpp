// A sampled thread may have freed the table that is read.
#include <cstddef>

#include "sources/stacks/python/line_table.h"

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  const std::string_view table(reinterpret_cast<const char*>(data), size);
  for (const int minor : {10, 11}) {
    for (const uint64_t offset : {uint64_t{0}, uint64_t{size}, UINT64_MAX})
      tracecup::stacks::python::lineAt(minor, table, INT32_MAX, offset);
  }
  return 0;
}
