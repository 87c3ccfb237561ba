// What each of CUDA's functions does, from compat/functions.csv.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <initializer_list>
#include <optional>
#include <string_view>

namespace tracecup::tables {

// compat/effects.py says what each means.
enum class Effect : uint8_t {
  kSubmits,
  kOrders,
  kBlocks,
  kAllocates,
  kUnloads,
  kUsesGraph,
  kReadsGraph,
  kEditsGraph,
  kUpdatesExecutable,
};

class Effects {
 public:
  constexpr Effects(std::initializer_list<Effect> effects = {}) {
    for (const Effect effect : effects) bits_ |= 1U << static_cast<unsigned>(effect);
  }

  constexpr bool hasAny(Effects others) const { return (bits_ & others.bits_) != 0; }
  constexpr bool has(Effect effect) const { return hasAny({effect}); }

 private:
  unsigned bits_ = 0;
};

// Takes any version of a function, such as cuMemcpyHtoD_v2_ptds. Nothing if it has no row.
std::optional<Effects> findEffects(std::string_view name);

// Frameworks call these several times for each launch, and they only read the thread's own state.
inline constexpr std::array<std::string_view, 7> kGetters{
    "cuCtxGetCurrent",  "cuCtxGetDevice",      "cuStreamIsCapturing",  "cudaGetDevice",
    "cudaGetLastError", "cudaPeekAtLastError", "cudaStreamIsCapturing"};
// Takes any version of a function.
inline bool isGetter(std::string_view name) {
  return std::ranges::find(kGetters, name.substr(0, name.find('_'))) != kGetters.end();
}

// For a driver function. One that has no row is assumed to submit work, order streams, edit graphs
// and update executables.
Effects effectsOf(std::string_view name);

}  // namespace tracecup::tables
