// Kernels for the simulated driver alone, which reads only their names and resources.
#pragma once

namespace sim {

// overlapping(uint64_t nanoseconds, uint64_t trigger): lets its programmatic dependent start after
// `trigger` nanoseconds, and does not end before its own predecessor has.
// count_down(uint64_t handle, uint32_t* left): takes 1 from `left`, and sets the conditional to
// that. The others take the arguments of the demo's spin.
inline constexpr const char* kKernels = R"(
.version 7.0
.entry overlapping() {}
.entry count_down() {}
.entry many_registers_spin() .maxnreg 128 {}
.entry shared_memory_spin() {
  .shared .b8 tile[40960];
}
)";

}  // namespace sim
