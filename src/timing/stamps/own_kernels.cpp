#include "timing/stamps/own_kernels.h"

#include <array>
#include <string>

#include "base/text/format.h"
#include "driver/error.h"
#include "model/device.h"

namespace tracecup::timing {
namespace {

constinit std::atomic<bool> sawAnotherTracer = false;

using driver::check;

constexpr int kFirstCapabilityThatWaits = 90;

constexpr const char* kWaitingTarget = ".version 7.8\n.target sm_90";
constexpr const char* kPlainTarget = ".version 6.0\n.target sm_50";

// A stamp lets the next kernel launch early if that asks to, as it would have after the last one.
constexpr std::array<std::pair<std::string_view, std::string_view>, 2> kWaitingInstructions{
    {{"/* release */", "griddepcontrol.launch_dependents;"},
     {"/* wait */", "griddepcontrol.wait;"}}};

// A launch cannot say how many registers to take, so there is a stamp for each usual count.
constexpr std::array kRegisterCounts{16U, 24U,  32U,  40U,  48U,  56U,  64U,  72U,  80U,
                                     96U, 104U, 112U, 128U, 144U, 168U, 208U, 232U, 255U};
constexpr unsigned kRegistersForAddresses = 8;
// Twice what a programmatic dependent takes to be queued.
constexpr uint64_t kHoldNanoseconds = 1000;

std::string footprintStampName(unsigned registers) {
  return formatted("tracecup_footprint_{}", registers);
}

// The last block writes, as the kernel follows once that has started.
// It ends before the loads and stores, which are there to make the compiler reserve the registers.
std::string footprintStampText(unsigned registers) {
  std::string loads;
  std::string stores;
  for (unsigned i = 0; i + kRegistersForAddresses + 4 <= registers + 1; i += 4) {
    const std::string four = formatted("{{%r{}, %r{}, %r{}, %r{}}}", i, i + 1, i + 2, i + 3);
    loads += formatted("  ld.volatile.global.v4.u32 {}, [%word];\n", four);
    stores += formatted("  st.volatile.global.v4.u32 [%word], {};\n", four);
  }
  return formatted(R"(
.visible .entry {}(.param .u64 word, .param .u64 hold) .maxnreg {} {{
  .reg .u64 %word, %now, %until;
  .reg .u32 %r<256>, %thread, %after;
  .reg .pred %writes, %holds, %always;
  mov.u64 %now, %globaltimer;
  /* release */
  ld.param.u64 %word, [word];
  ld.param.u64 %until, [hold];
  add.u64 %until, %until, %now;
  mov.u32 %after, %nctaid.x;
  mov.u32 %thread, %ctaid.x;
  sub.u32 %after, %after, %thread;
  mov.u32 %thread, %tid.x;
  add.u32 %after, %after, %thread;
  setp.eq.u32 %writes, %after, 1;
  @%writes st.volatile.global.u64 [%word], %now;
check:
  setp.lt.u64 %holds, %now, %until;
  @%holds mov.u64 %now, %globaltimer;
  @%holds bra check;
  setp.ne.u64 %always, %now, 0;
  @%always ret;
{}{}  ret;
}})",
                   footprintStampName(registers), std::max(registers, 24U), loads, stores);
}

void allowAnySharedMemory(CUfunction function, CUdevice device) {
  driver::cuFuncSetAttribute(
      function, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES,
      model::attributeOf(device, CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN));
}

}  // namespace

OwnKernels::OwnKernels(CUdevice device)
    : hasDependentLaunches(model::capabilityOf(device) >= kFirstCapabilityThatWaits) {
  std::string text = std::string(hasDependentLaunches ? kWaitingTarget : kPlainTarget);
  text += "\n.address_size 64\n" + GraphKernels::text();
  for (const unsigned registers : kRegisterCounts) text += footprintStampText(registers);
  for (const auto& [place, instruction] : kWaitingInstructions) {
    for (size_t at = 0; hasDependentLaunches && (at = text.find(place)) != std::string::npos;)
      text.replace(at, place.size(), instruction);
  }
  CUmodule module = nullptr;
  check(driver::cuModuleLoadData(&module, text.c_str()));
  forGraphs.findIn(module);
  allowAnySharedMemory(forGraphs.stamp, device);
  for (const unsigned registers : kRegisterCounts) {
    CUfunction function = nullptr;
    check(driver::cuModuleGetFunction(&function, module, footprintStampName(registers).c_str()));
    addFootprintStamp(function, device);
  }
  // The first block of memory is slow to get.
  const Arena::Block first(pinnedMemory, 1);
}

void OwnKernels::addFootprintStamp(CUfunction function, CUdevice device) {
  int registers = 0;
  int localBytes = 0;
  check(driver::cuFuncGetAttribute(&registers, CU_FUNC_ATTRIBUTE_NUM_REGS, function));
  check(driver::cuFuncGetAttribute(&localBytes, CU_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES, function));
  // To find it local memory, the driver might wait for the GPU.
  if (localBytes != 0) return;
  // Without these, only the stamps of such kernels are refused.
  allowAnySharedMemory(function, device);
  if (hasDependentLaunches)
    driver::cuFuncSetAttribute(function, CU_FUNC_ATTRIBUTE_NON_PORTABLE_CLUSTER_SIZE_ALLOWED, 1);
  footprintStamps_.emplace(registers, function);
}

const TurnLog& OwnKernels::turnLog() {
  const std::lock_guard lock(turnLogMutex_);
  return turnLog_ ? *turnLog_ : turnLog_.emplace(deviceMemory, pinnedMemory);
}

// With more registers than the kernel, it might wait where the kernel would not.
CUfunction OwnKernels::footprintStampFor(uint32_t registers) const {
  if (footprintStamps_.empty()) return nullptr;
  const uint32_t granules = (registers + kRegisterGranule - 1) / kRegisterGranule;
  auto fitting = footprintStamps_.upper_bound(granules * kRegisterGranule);
  if (fitting != footprintStamps_.begin()) --fitting;
  return fitting->second;
}

CUresult OwnKernels::launchStamp(const FootprintStamp& shape, uint64_t* word,
                                 CUstream stream) const {
  CUfunction function = footprintStampFor(shape.footprint.registers);
  if (function == nullptr) return CUDA_ERROR_NOT_FOUND;

  std::array<CUlaunchAttribute, 4> attributes{};
  unsigned count = 0;
  for (const CUlaunchAttribute& attribute : shape.attributes) {
    const bool matters = attribute.id == CU_LAUNCH_ATTRIBUTE_PRIORITY ||
                         attribute.id == CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION ||
                         attribute.id == CU_LAUNCH_ATTRIBUTE_CLUSTER_SCHEDULING_POLICY_PREFERENCE;
    if (matters && count + 1 < attributes.size()) attributes[count++] = attribute;
  }
  const uint32_t cluster = shape.footprint.together;
  const uint32_t blocks = std::max(shape.blocksToHold / cluster, 1U) * cluster;
  if (cluster > 1) {
    attributes[count].id = CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION;
    attributes[count++].value.clusterDim = {cluster, 1, 1};
  }
  const CUlaunchConfig config{blocks,
                              1,
                              1,
                              shape.footprint.threads,
                              1,
                              1,
                              shape.footprint.sharedBytes,
                              stream,
                              attributes.data(),
                              count};
  uint64_t hold = shape.blocksToHold != 0 ? kHoldNanoseconds : 0;
  std::array<void*, 2> arguments{static_cast<void*>(&word), &hold};
  return driver::cuLaunchKernelEx(&config, function, arguments.data(), nullptr);
}

bool anotherTracerIsActive() { return sawAnotherTracer; }

void noteAnotherTracer() { sawAnotherTracer = true; }

}  // namespace tracecup::timing
