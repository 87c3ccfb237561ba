#include "timing/own_kernels.h"

#include <array>
#include <string>

#include "driver/error.h"
#include "model/device.h"

namespace tracecup::timing {
namespace {

using driver::check;

constexpr int kFirstCapabilityThatWaits = 90;

constexpr const char* kWaitingTarget = ".version 7.8\n.target sm_90";
constexpr const char* kPlainTarget = ".version 6.0\n.target sm_50";

// A stamp lets the next kernel launch early if that asks to, as it would have after the last one.
constexpr std::array<std::pair<std::string_view, std::string_view>, 2> kWaitingInstructions{
    {{"/* release */", "griddepcontrol.launch_dependents;"},
     {"/* wait */", "griddepcontrol.wait;"}}};

constexpr const char* kKernels = R"(
.address_size 64

.visible .entry tracecup_spin(.param .u64 out, .param .u64 nanoseconds) {
  .reg .u64 %out, %wanted, %start, %now, %passed;
  .reg .pred %early;
  mov.u64 %start, %globaltimer;
  ld.param.u64 %wanted, [nanoseconds];
again:
  mov.u64 %now, %globaltimer;
  sub.u64 %passed, %now, %start;
  setp.lt.u64 %early, %passed, %wanted;
  @%early bra again;
  ld.param.u64 %out, [out];
  st.global.v2.u64 [%out], {%start, %now};
  ret;
}

.visible .entry tracecup_stamp(.param .u64 word) {
  .reg .u64 %word, %now;
  ld.param.u64 %word, [word];
  /* release */ /* wait */
  mov.u64 %now, %globaltimer;
  st.global.u64 [%word], %now;
  ret;
}

.visible .entry tracecup_stamp_start(.param .u64 state) {
  .reg .u64 %state, %now;
  mov.u64 %now, %globaltimer;
  /* release */
  ld.param.u64 %state, [state];
  st.volatile.global.u64 [%state+8], %now;
  ret;
}

// The state is fetched while the kernel runs, so that no access to memory holds up the stream.
// Nothing orders the first stamp's write before that, but it is under way, and is waited for.
.visible .entry tracecup_stamp_end(.param .u64 state, .param .u64 ring, .param .u64 mask) {
  .reg .u64 %state, %count, %start, %now, %index, %pair;
  .reg .pred %arrived;
  /* release */
  ld.param.u64 %state, [state];
  ld.volatile.global.v2.u64 {%count, %start}, [%state];
  /* wait */
  mov.u64 %now, %globaltimer;
check:
  setp.ne.u64 %arrived, %start, 0;
  @%arrived bra write;
  ld.volatile.global.u64 %start, [%state+8];
  bra check;
write:
  ld.param.u64 %index, [mask];
  and.b64 %index, %index, %count;
  ld.param.u64 %pair, [ring];
  mad.lo.u64 %pair, %index, 16, %pair;
  st.global.v2.u64 [%pair], {%start, %now};
  add.u64 %count, %count, 1;
  st.global.v2.u64 [%state], {%count, 0};
  ret;
}

.visible .entry tracecup_publish(.param .u64 from, .param .u64 to, .param .u32 words) {
  .reg .u64 %from, %to, %address, %value;
  .reg .u32 %index, %words, %step;
  .reg .pred %done;
  ld.param.u64 %from, [from];
  ld.param.u64 %to, [to];
  ld.param.u32 %words, [words];
  mov.u32 %index, %tid.x;
  mov.u32 %step, %ntid.x;
next:
  setp.ge.u32 %done, %index, %words;
  @%done ret;
  mad.wide.u32 %address, %index, 8, %from;
  ld.global.u64 %value, [%address];
  mad.wide.u32 %address, %index, 8, %to;
  st.global.u64 [%address], %value;
  add.u32 %index, %index, %step;
  bra next;
})";

}  // namespace

OwnKernels::OwnKernels(CUdevice device)
    : stampsCanWait(model::capabilityOf(device) >= kFirstCapabilityThatWaits) {
  std::string text = std::string(stampsCanWait ? kWaitingTarget : kPlainTarget) + kKernels;
  for (const auto& [place, instruction] : kWaitingInstructions) {
    for (size_t at = 0; stampsCanWait && (at = text.find(place)) != std::string::npos;)
      text.replace(at, place.size(), instruction);
  }
  CUmodule module = nullptr;
  check(driver::cuModuleLoadData(&module, text.c_str()));
  check(driver::cuModuleGetFunction(&spin, module, "tracecup_spin"));
  check(driver::cuModuleGetFunction(&stamp, module, "tracecup_stamp"));
  check(driver::cuModuleGetFunction(&stampStart, module, "tracecup_stamp_start"));
  check(driver::cuModuleGetFunction(&stampEnd, module, "tracecup_stamp_end"));
  check(driver::cuModuleGetFunction(&publish, module, "tracecup_publish"));
}

CUgraphNode addKernel(CUgraph graph, const CUDA_KERNEL_NODE_PARAMS& kernel,
                      std::span<const CUgraphNode> after) {
  CUgraphNode node = nullptr;
  check(driver::cuGraphAddKernelNode(&node, graph, after.data(), after.size(), &kernel));
  return node;
}

void addEdge(CUgraph graph, CUgraphNode from, CUgraphNode to, Edge kind) {
  CUgraphEdgeData edge{};
  if (kind != Edge::kAfterEnd) {
    edge.from_port = kind == Edge::kAfterStart ? CU_GRAPH_KERNEL_NODE_PORT_LAUNCH_ORDER
                                               : CU_GRAPH_KERNEL_NODE_PORT_PROGRAMMATIC;
    edge.type = CU_GRAPH_DEPENDENCY_TYPE_PROGRAMMATIC;
  }
  check(driver::cuGraphAddDependencies(graph, &from, &to, &edge, 1));
}

}  // namespace tracecup::timing
