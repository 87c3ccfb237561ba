#include <gtest/gtest.h>

#include "loader/runtime_symbols.h"

namespace tracecup {
namespace {

// A copy of the runtime that has only these symbols.
class RuntimeCopy {
 public:
  RuntimeCopy(std::initializer_list<const char*> names) {
    for (const char* name : names) symbols_[name] = {&code_.at(symbols_.size())};
    matched = loader::matchRuntimeSymbols(symbols_, loader::runtimeMajorVersion("", symbols_));
  }

  // 0 if the symbol is left alone.
  CUpti_CallbackId idOf(const char* name) const {
    for (const loader::Match& match : matched.matches) {
      if (match.code.entry == symbols_.at(name).entry) return match.function->id;
    }
    return 0;
  }

  loader::RuntimeMatches matchedAs(int major) const {
    return loader::matchRuntimeSymbols(symbols_, major);
  }

  loader::RuntimeMatches matched;

 private:
  std::array<uint8_t, 16> code_{};
  patch::Functions symbols_;
};

#if CUDA_VERSION >= 13000
TEST(RuntimeSymbols, Cuda13NamesAreTheNewestVariants) {
  const RuntimeCopy copy{"cudaMemGetDefaultMemPool", "cudaMemPrefetchAsync", "cudaMemcpyBatchAsync",
                         "__cudaLaunchKernel_ptsz", "__cudaRegisterVar"};
  EXPECT_EQ(copy.idOf("cudaMemPrefetchAsync"),
            CUPTI_RUNTIME_TRACE_CBID_cudaMemPrefetchAsync_v12020);
  EXPECT_EQ(copy.idOf("cudaMemcpyBatchAsync"),
            CUPTI_RUNTIME_TRACE_CBID_cudaMemcpyBatchAsync_v13000);
  EXPECT_EQ(copy.idOf("__cudaLaunchKernel_ptsz"),
            CUPTI_RUNTIME_TRACE_CBID_cudaLaunchKernel_ptsz_v7000);
  EXPECT_EQ(copy.idOf("__cudaRegisterVar"), 0);
}
#endif

TEST(RuntimeSymbols, Cuda12NamesKeepTheirOldSignatures) {
  const RuntimeCopy copy{"cudaGetDeviceProperties_v2",   "cudaMemPrefetchAsync_ptsz",
                         "cudaMemPrefetchAsync_v2_ptsz", "cudaGraphGetEdges",
                         "cudaGraphInstantiate",         "cudaMemcpyBatchAsync"};
  EXPECT_EQ(copy.idOf("cudaMemPrefetchAsync_ptsz"),
            CUPTI_RUNTIME_TRACE_CBID_cudaMemPrefetchAsync_ptsz_v8000);
#if CUDA_VERSION >= 13000
  EXPECT_EQ(copy.idOf("cudaMemPrefetchAsync_v2_ptsz"),
            CUPTI_RUNTIME_TRACE_CBID_cudaMemPrefetchAsync_ptsz_v12020);
#endif
  EXPECT_EQ(copy.idOf("cudaGraphGetEdges"), CUPTI_RUNTIME_TRACE_CBID_cudaGraphGetEdges_v10000);
  EXPECT_EQ(copy.idOf("cudaGraphInstantiate"),
            CUPTI_RUNTIME_TRACE_CBID_cudaGraphInstantiate_v12000);
#if TRACECUP_HAS(cuMemcpyBatchAsync)
  EXPECT_EQ(copy.idOf("cudaMemcpyBatchAsync"),
            CUPTI_RUNTIME_TRACE_CBID_cudaMemcpyBatchAsync_v12080);
#endif
}

TEST(RuntimeSymbols, AnOldVariantIsNeverWrappedAsANewerOne) {
  const RuntimeCopy copy{"cudaGraphInstantiate"};
  const loader::RuntimeMatches asOlder = copy.matchedAs(11);
  for (const loader::Match& match : asOlder.matches)
    EXPECT_EQ(match.function->id, CUPTI_RUNTIME_TRACE_CBID_cudaGraphInstantiate_v10000);
  EXPECT_EQ(copy.matchedAs(12).matches.size(), 1);
}

TEST(RuntimeSymbols, AnUnknownVersionLeavesAmbiguousNamesAlone) {
  const RuntimeCopy copy{"cudaMalloc", "cudaGraphInstantiate"};
  EXPECT_EQ(copy.idOf("cudaMalloc"), CUPTI_RUNTIME_TRACE_CBID_cudaMalloc_v3020);
  EXPECT_EQ(copy.idOf("cudaGraphInstantiate"), 0);
  EXPECT_EQ(copy.matched.ambiguous, std::vector<std::string>{"cudaGraphInstantiate"});
}

}  // namespace
}  // namespace tracecup
