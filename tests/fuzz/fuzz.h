// What the fuzz targets share. Each defines LLVMFuzzerTestOneInput.
#pragma once

#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <span>

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size);

namespace fuzz {

// The fuzzer keeps the input that breaks a promise.
inline void require(bool holds, const char* promise) {
  if (holds) return;
  std::fprintf(stderr, "broken promise: %s\n", promise);
  std::abort();
}

// Whether a view that a parser returned is a part of its input.
template <typename View>
bool liesIn(const View& view, std::span<const std::byte> input) {
  const uintptr_t offset =
      reinterpret_cast<uintptr_t>(view.data()) - reinterpret_cast<uintptr_t>(input.data());
  return view.empty() || (offset <= input.size() && view.size() <= input.size() - offset);
}

}  // namespace fuzz
