#include "timing/stamps/graph_kernels.h"

#include "base/text/format.h"
#include "driver/error.h"

namespace tracecup::timing {
namespace {

constexpr const char* kStamp = R"(
  /* release */
  mov.u32 %low, %tid.x;
  setp.ne.u32 %done, %low, 0;
  @%done ret;
  @%mirrors st.global.u64 [%mirror], %now;
  @%counts bra log;
  st.global.u64 [%word], %now;
  bra written;
log:
  atom.global.add.u64 %index, [%counter], 1;
  red.global.add.u64 [%word], 1;
  cvt.u32.u64 %low, %word;
  cvt.u32.u64 %high, %index;
  mov.b64 %value, {%low, %high};
  and.b64 %index, %index, 0xFFFFF;
  mad.lo.u64 %address, %index, 16, %destination;
  st.global.v2.u64 [%address], {%now, %value};
written:
  setp.eq.u64 %done, %number, 0;
  @%done ret;
  /* wait */)";
static_assert(TurnLog::kCapacity == 0xFFFFF + 1 && sizeof(TurnLog::Entry) == 16);

// Leaves the thread's word's index in %index and its address in %address.
constexpr const char* kOneThreadForEachWord = R"(
  mov.u32 %low, %tid.x;
  mov.u32 %high, %ctaid.x;
  mad.lo.u32 %low, %high, 256, %low;
  cvt.u64.u32 %index, %low;
  setp.gt.u64 %done, %index, %number;
  @%done ret;
  mad.lo.u64 %address, %index, 8, %word;
  setp.eq.u64 %isCounter, %index, %number;)";
static_assert(GraphKernels::kThreads == 256);

constexpr const char* kBegin = R"(
  setp.eq.u64 %done, %index, 0;
  @%done st.global.u64 [%word], %now;
  and.pred %mirrors, %mirrors, %done;
  @%mirrors st.global.u64 [%mirror], %now;
  @%done ret;
  @!%counts ret;
  mov.u64 %value, 0;
  @%isCounter ld.volatile.global.u64 %value, [%counter];
  st.global.u64 [%address], %value;)";

constexpr const char* kPublish = R"(
  @%isCounter mov.u64 %address, %counter;
  setp.eq.u64 %done, %address, 0;
  @%done ret;
  ld.volatile.global.u64 %value, [%address];
  mad.lo.u64 %address, %index, 8, %destination;
  st.global.u64 [%address], %value;)";

// With a null word it does nothing.
std::string kernel(const char* name, const std::string& body) {
  return formatted(R"(
.visible .entry {}(.param .u64 word, .param .u64 number, .param .u64 counter,
                   .param .u64 destination, .param .u64 mirror) {{
  .reg .u64 %word, %number, %counter, %destination, %mirror, %now, %index, %address, %value;
  .reg .u32 %low, %high;
  .reg .pred %counts, %mirrors, %done, %isCounter;
  mov.u64 %now, %globaltimer;
  ld.param.u64 %word, [word];
  ld.param.u64 %number, [number];
  ld.param.u64 %counter, [counter];
  ld.param.u64 %destination, [destination];
  ld.param.u64 %mirror, [mirror];
  setp.ne.u64 %mirrors, %mirror, 0;
  setp.ne.u64 %counts, %counter, 0;
  setp.eq.u64 %done, %word, 0;
  @%done ret;{}
  ret;
}})",
                   name, body);
}

}  // namespace

std::string GraphKernels::text() {
  const std::string each = kOneThreadForEachWord;
  return kernel("tracecup_stamp", kStamp) + kernel("tracecup_begin", each + kBegin) +
         kernel("tracecup_publish", each + kPublish);
}

void GraphKernels::findIn(CUmodule module) {
  driver::check(driver::cuModuleGetFunction(&stamp, module, "tracecup_stamp"));
  driver::check(driver::cuModuleGetFunction(&begin, module, "tracecup_begin"));
  driver::check(driver::cuModuleGetFunction(&publish, module, "tracecup_publish"));
}

}  // namespace tracecup::timing
