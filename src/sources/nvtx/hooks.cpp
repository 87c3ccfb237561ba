// Which function serves each of NVTX's calls.
#include "sources/nvtx/hooks.h"

#include <algorithm>
#include <new>
#include <type_traits>
#include <vector>

#include "base/diagnostics.h"
#include "base/text/format.h"
#include "client/client.h"
#include "dispatch/api_call.h"
#include "dispatch/gates.h"
#include "sources/nvtx/markers.h"
#include "sources/nvtx/names.h"
#include "sources/nvtx/text.h"
#include "sources/nvtx/xla.h"

namespace tracecup::nvtx {
namespace {

// A string literal as a template argument.
template <size_t Size>
struct Name {
  // NOLINTNEXTLINE(google-explicit-constructor, modernize-avoid-c-arrays)
  constexpr Name(const char (&literal)[Size]) { std::copy_n(literal, Size, text.begin()); }
  std::array<char, Size> text{};
};

// Each of CUPTI's `_params` structs for NVTX is the call's arguments in order, three at most.
template <typename A = void*, typename B = void*, typename C = void*>
struct Params {
  A first{};
  B second{};
  C third{};
};

template <typename... Arguments>
void finish(CUpti_CallbackId id, const char* name, const void* result, Arguments... arguments) {
  if (client::anySubscriberWants(CUPTI_CB_DOMAIN_NVTX, id)) {
    const Params<Arguments...> params{arguments...};
    const CUpti_NvtxData data{name, &params, result};
    client::notifyAll(CUPTI_CB_DOMAIN_NVTX, id, &data);
  }
  dispatch::ApiCall::publishUnlessInside();
}

template <CUpti_CallbackId Id, Name Function, auto Body, typename Signature = decltype(Body)>
struct Hook;

template <CUpti_CallbackId Id, Name Function, auto Body, typename Result, typename... Arguments>
struct Hook<Id, Function, Body, Result (*)(Arguments...)> {
  static Result run(Arguments... arguments) try {
    if constexpr (std::is_void_v<Result>) {
      Body(arguments...);
      finish(Id, Function.text.data(), nullptr, arguments...);
    } else {
      const Result result = Body(arguments...);
      finish(Id, Function.text.data(), &result, arguments...);
      return result;
    }
  } catch (const std::bad_alloc&) {
    warn(diagnostic::kOutOfMemory, "an NVTX call was not traced, because memory ran out");
    return Result();
  }
};

// It ignores its arguments and returns a null handle, which suits every call that is refused.
template <Name Function>
void* refuse() {
  static constinit std::atomic<bool> hasWarned = false;
  if (!hasWarned.exchange(true))
    warn(diagnostic::kNotSupported,
         formatted("{} is not supported, and does nothing", Function.text.data()));
  return nullptr;
}

template <auto Act, typename Source>
auto inDomain(nvtxDomainHandle_t domain, const Source* source) {
  return Act(domain, Annotation(source));
}

template <auto Act, typename Source>
auto inDefaultDomain(const Source* source) {
  return inDomain<Act>(nullptr, source);
}

void endDefaultRange(nvtxRangeId_t id) { endRange(nullptr, id); }
int popDefaultRange() { return popRange(nullptr); }

template <typename Char>
nvtxDomainHandle_t createDomain(const Char* name) {
  const char* kept = keep(name);
  return mayCreateDomain(kept) ? domainNamed(kept) : nullptr;
}

template <auto Act, typename Object, typename Char>
void nameObject(Object object, const Char* name) {
  if (dispatch::isWanted(CUPTI_ACTIVITY_KIND_NAME)) Act(object, keep(name));
}

nvtxResourceHandle_t createResource(nvtxDomainHandle_t /*domain*/,
                                    nvtxResourceAttributes_t* attributes) {
  static constinit std::atomic<uintptr_t> lastHandle = 0;
  if (attributes == nullptr) return nullptr;
  if (dispatch::isWanted(CUPTI_ACTIVITY_KIND_NAME)) nameResource(*attributes);
  return reinterpret_cast<nvtxResourceHandle_t>(++lastHandle);
}

// For the calls that CUPTI has no record of.
template <typename... Arguments>
void onlyNotify(Arguments... /*arguments*/) {}

struct Slot {
  NvtxCallbackModule module;
  unsigned index;
  NvtxFunctionPointer function;
};

template <typename Function>
NvtxFunctionPointer untyped(Function* function) {
  return reinterpret_cast<NvtxFunctionPointer>(reinterpret_cast<void*>(function));
}

#define TRACECUP_NVTX_SLOT(module, name, function) \
  Slot { NVTX_CB_MODULE_##module, NVTX_CBID_##module##_##name, untyped(function) }
#define TRACECUP_NVTX_HOOK(name, ...) \
  (&Hook<CUPTI_CBID_NVTX_nvtx##name, "nvtx" #name, &__VA_ARGS__>::run)
#define TRACECUP_NVTX(module, name, ...) \
  TRACECUP_NVTX_SLOT(module, name, TRACECUP_NVTX_HOOK(name, __VA_ARGS__))
#define TRACECUP_NVTX_REFUSED(module, name) TRACECUP_NVTX_SLOT(module, name, &refuse<"nvtx" #name>)

constexpr CoreCalls kCore{
    TRACECUP_NVTX_HOOK(DomainMarkEx, inDomain<mark, nvtxEventAttributes_t>),
    TRACECUP_NVTX_HOOK(DomainRangePushEx, inDomain<pushRange, nvtxEventAttributes_t>),
    TRACECUP_NVTX_HOOK(DomainRangePop, popRange),
    TRACECUP_NVTX_HOOK(DomainRangeStartEx, inDomain<startRange, nvtxEventAttributes_t>),
    TRACECUP_NVTX_HOOK(DomainRangeEnd, endRange)};

std::vector<Slot> slots() {
  return {
      TRACECUP_NVTX(CORE, MarkEx, inDefaultDomain<mark, nvtxEventAttributes_t>),
      TRACECUP_NVTX(CORE, MarkA, inDefaultDomain<mark, char>),
      TRACECUP_NVTX(CORE, MarkW, inDefaultDomain<mark, wchar_t>),
      TRACECUP_NVTX(CORE, RangeStartEx, inDefaultDomain<startRange, nvtxEventAttributes_t>),
      TRACECUP_NVTX(CORE, RangeStartA, inDefaultDomain<startRange, char>),
      TRACECUP_NVTX(CORE, RangeStartW, inDefaultDomain<startRange, wchar_t>),
      TRACECUP_NVTX(CORE, RangePushEx, inDefaultDomain<pushRange, nvtxEventAttributes_t>),
      TRACECUP_NVTX(CORE, RangePushA, inDefaultDomain<pushRange, char>),
      TRACECUP_NVTX(CORE, RangePushW, inDefaultDomain<pushRange, wchar_t>),
      TRACECUP_NVTX(CORE, RangeEnd, endDefaultRange),
      TRACECUP_NVTX(CORE, RangePop, popDefaultRange),
      TRACECUP_NVTX_SLOT(CORE2, DomainMarkEx, kCore.mark),
      TRACECUP_NVTX_SLOT(CORE2, DomainRangeStartEx, kCore.start),
      TRACECUP_NVTX_SLOT(CORE2, DomainRangePushEx, kCore.push),
      TRACECUP_NVTX_SLOT(CORE2, DomainRangeEnd, kCore.end),
      TRACECUP_NVTX_SLOT(CORE2, DomainRangePop, kCore.pop),
      TRACECUP_NVTX(CORE2, DomainRegisterStringA, registerString<char>),
      TRACECUP_NVTX(CORE2, DomainRegisterStringW, registerString<wchar_t>),
      TRACECUP_NVTX(CORE2, DomainCreateA, createDomain<char>),
      TRACECUP_NVTX(CORE2, DomainCreateW, createDomain<wchar_t>),
      TRACECUP_NVTX(CORE2, DomainDestroy, onlyNotify<nvtxDomainHandle_t>),

      TRACECUP_NVTX(CORE, NameOsThreadA, nameObject<nameThread, uint32_t, char>),
      TRACECUP_NVTX(CORE, NameOsThreadW, nameObject<nameThread, uint32_t, wchar_t>),
      TRACECUP_NVTX(CUDA, NameCuDeviceA, nameObject<nameDevice, CUdevice, char>),
      TRACECUP_NVTX(CUDA, NameCuDeviceW, nameObject<nameDevice, CUdevice, wchar_t>),
      TRACECUP_NVTX(CUDA, NameCuContextA, nameObject<nameContext, CUcontext, char>),
      TRACECUP_NVTX(CUDA, NameCuContextW, nameObject<nameContext, CUcontext, wchar_t>),
      TRACECUP_NVTX(CUDA, NameCuStreamA, nameObject<nameStream, CUstream, char>),
      TRACECUP_NVTX(CUDA, NameCuStreamW, nameObject<nameStream, CUstream, wchar_t>),
      TRACECUP_NVTX(CUDART, NameCudaDeviceA, nameObject<nameDevice, CUdevice, char>),
      TRACECUP_NVTX(CUDART, NameCudaDeviceW, nameObject<nameDevice, CUdevice, wchar_t>),
      TRACECUP_NVTX(CUDART, NameCudaStreamA, nameObject<nameStream, CUstream, char>),
      TRACECUP_NVTX(CUDART, NameCudaStreamW, nameObject<nameStream, CUstream, wchar_t>),
      TRACECUP_NVTX(CUDA, NameCuEventA, onlyNotify<CUevent, const char*>),
      TRACECUP_NVTX(CUDA, NameCuEventW, onlyNotify<CUevent, const wchar_t*>),
      TRACECUP_NVTX(CUDART, NameCudaEventA, onlyNotify<CUevent, const char*>),
      TRACECUP_NVTX(CUDART, NameCudaEventW, onlyNotify<CUevent, const wchar_t*>),
      TRACECUP_NVTX(CORE, NameCategoryA, onlyNotify<uint32_t, const char*>),
      TRACECUP_NVTX(CORE, NameCategoryW, onlyNotify<uint32_t, const wchar_t*>),
      TRACECUP_NVTX(CORE2, DomainNameCategoryA,
                    onlyNotify<nvtxDomainHandle_t, uint32_t, const char*>),
      TRACECUP_NVTX(CORE2, DomainNameCategoryW,
                    onlyNotify<nvtxDomainHandle_t, uint32_t, const wchar_t*>),
      TRACECUP_NVTX(CORE2, DomainResourceCreate, createResource),
      TRACECUP_NVTX(CORE2, DomainResourceDestroy, onlyNotify<nvtxResourceHandle_t>),

      TRACECUP_NVTX_REFUSED(SYNC, DomainSyncUserCreate),
      TRACECUP_NVTX_REFUSED(SYNC, DomainSyncUserDestroy),
      TRACECUP_NVTX_REFUSED(SYNC, DomainSyncUserAcquireStart),
      TRACECUP_NVTX_REFUSED(SYNC, DomainSyncUserAcquireFailed),
      TRACECUP_NVTX_REFUSED(SYNC, DomainSyncUserAcquireSuccess),
      TRACECUP_NVTX_REFUSED(SYNC, DomainSyncUserReleasing),
      TRACECUP_NVTX_REFUSED(OPENCL, NameClDeviceA),
      TRACECUP_NVTX_REFUSED(OPENCL, NameClDeviceW),
      TRACECUP_NVTX_REFUSED(OPENCL, NameClContextA),
      TRACECUP_NVTX_REFUSED(OPENCL, NameClContextW),
      TRACECUP_NVTX_REFUSED(OPENCL, NameClCommandQueueA),
      TRACECUP_NVTX_REFUSED(OPENCL, NameClCommandQueueW),
      TRACECUP_NVTX_REFUSED(OPENCL, NameClMemObjectA),
      TRACECUP_NVTX_REFUSED(OPENCL, NameClMemObjectW),
      TRACECUP_NVTX_REFUSED(OPENCL, NameClSamplerA),
      TRACECUP_NVTX_REFUSED(OPENCL, NameClSamplerW),
      TRACECUP_NVTX_REFUSED(OPENCL, NameClProgramA),
      TRACECUP_NVTX_REFUSED(OPENCL, NameClProgramW),
      TRACECUP_NVTX_REFUSED(OPENCL, NameClEventA),
      TRACECUP_NVTX_REFUSED(OPENCL, NameClEventW),
  };
}

}  // namespace

const CoreCalls& coreCalls() { return kCore; }

bool install(NvtxGetExportTableFunc_t getExportTable) {
  const auto* tables =
      static_cast<const NvtxExportTableCallbacks*>(getExportTable(NVTX_ETID_CALLBACKS));
  if (tables == nullptr || tables->struct_size < sizeof *tables) return false;
  for (const Slot& slot : slots()) {
    NvtxFunctionTable table = nullptr;
    unsigned size = 0;
    if (tables->GetModuleFunctionTable(slot.module, &table, &size) == 0) continue;
    if (slot.index < size && table[slot.index] != nullptr) *table[slot.index] = slot.function;
  }
  return true;
}

}  // namespace tracecup::nvtx
