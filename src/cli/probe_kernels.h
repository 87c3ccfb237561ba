// Kernels for the demo, tracecup doctor and the tests. They are PTX, so any GPU's driver can
// compile them, and the simulated driver knows what each does by its name.
#pragma once

namespace tracecup::demo {

// spin(uint64_t* span, uint64_t nanoseconds): waits, and stores when it started and ended.
// increment(uint32_t* data, uint32_t count): adds 1 to each element, a thread for each.
inline constexpr const char* kKernels = R"(
.version 7.0
.target sm_75
.address_size 64

.visible .entry spin(.param .u64 span, .param .u64 nanoseconds) {
  .reg .u64 %t<5>;
  .reg .pred %p;
  mov.u64 %t0, %globaltimer;
  ld.param.u64 %t1, [nanoseconds];
wait:
  mov.u64 %t2, %globaltimer;
  sub.u64 %t3, %t2, %t0;
  setp.lt.u64 %p, %t3, %t1;
  @%p bra wait;
  ld.param.u64 %t4, [span];
  setp.ne.u64 %p, %t4, 0;
  @%p st.v2.u64 [%t4], {%t0, %t2};
  ret;
}

.visible .entry increment(.param .u64 data, .param .u32 count) {
  .reg .u32 %r<5>;
  .reg .u64 %address;
  .reg .pred %p;
  mov.u32 %r0, %ctaid.x;
  mov.u32 %r1, %ntid.x;
  mov.u32 %r2, %tid.x;
  mad.lo.u32 %r0, %r0, %r1, %r2;
  ld.param.u32 %r3, [count];
  setp.ge.u32 %p, %r0, %r3;
  @%p ret;
  ld.param.u64 %address, [data];
  mad.wide.u32 %address, %r0, 4, %address;
  ld.u32 %r4, [%address];
  add.u32 %r4, %r4, 1;
  st.u32 [%address], %r4;
  ret;
}
)";

}  // namespace tracecup::demo
