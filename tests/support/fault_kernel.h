// A kernel that takes spin's arguments, and faults if the first is null.
#pragma once

inline constexpr const char* kFault = R"(
.version 7.0
.target sm_75
.address_size 64
.visible .entry fault(.param .u64 address, .param .u64 value) {
  .reg .u64 %t<2>;
  ld.param.u64 %t0, [address];
  ld.param.u64 %t1, [value];
  st.global.u64 [%t0 + 8], %t1;
  ret;
})";
