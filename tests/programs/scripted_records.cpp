// Preloaded ahead of the library, it tells the recorder things that no test can make happen at
// will.
#include <cupti.h>
#include <dlfcn.h>
#include <tracecup/tracecup.h>

#include <cstdlib>

// A kernel of N blocks has the doubt N - 1 and a bound of N us. Beyond seven it has no bound.
CUptiResult tracecupGetErrorBound(const void* record, TracecupErrorBound* bound) {
  const int blocks = static_cast<const CUpti_ActivityKernel9*>(record)->gridX;
  if (blocks > 7) return CUPTI_ERROR_NOT_READY;
  *bound = {uint64_t{1000} * blocks, static_cast<TracecupDoubt>(blocks - 1)};
  return CUPTI_SUCCESS;
}

// OVERHEAD_KIND replaces the kind of each overhead record.
CUptiResult cuptiActivityGetNextRecord(uint8_t* buffer, size_t size, CUpti_Activity** record) {
  static auto* const kNext = reinterpret_cast<decltype(&cuptiActivityGetNextRecord)>(
      dlsym(RTLD_NEXT, "cuptiActivityGetNextRecord"));
  const CUptiResult result = kNext(buffer, size, record);
  const char* kind = secure_getenv("OVERHEAD_KIND");
  if (result == CUPTI_SUCCESS && kind != nullptr &&
      (*record)->kind == CUPTI_ACTIVITY_KIND_OVERHEAD) {
    reinterpret_cast<CUpti_ActivityOverhead*>(*record)->overheadKind =
        static_cast<CUpti_ActivityOverheadKind>(std::strtoul(kind, nullptr, 10));
  }
  return result;
}
