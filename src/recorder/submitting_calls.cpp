#include "recorder/submitting_calls.h"

#include <algorithm>

#include "trace/fields.h"

namespace tracecup::recorder {
namespace {

// Each name also stands for its variants, such as cuMemcpyHtoDAsync_v2_ptsz.
constexpr auto kSubmittingFunctions = trace::words(
    "__cudaLaunchKernel", "cuGraphLaunch", "cuGraphLaunchWithArguments", "cuLaunch",
    "cuLaunchCooperativeKernel", "cuLaunchCooperativeKernelMultiDevice", "cuLaunchGrid",
    "cuLaunchGridAsync", "cuLaunchKernel", "cuLaunchKernelEx", "cuMemcpy", "cuMemcpy2D",
    "cuMemcpy2DAsync", "cuMemcpy2DUnaligned", "cuMemcpy3D", "cuMemcpy3DAsync",
    "cuMemcpy3DBatchAsync", "cuMemcpy3DPeer", "cuMemcpy3DPeerAsync",
    "cuMemcpy3DWithAttributesAsync", "cuMemcpyAsync", "cuMemcpyAtoA", "cuMemcpyAtoD",
    "cuMemcpyAtoH", "cuMemcpyAtoHAsync", "cuMemcpyBatchAsync", "cuMemcpyDtoA", "cuMemcpyDtoD",
    "cuMemcpyDtoDAsync", "cuMemcpyDtoH", "cuMemcpyDtoHAsync", "cuMemcpyHtoA", "cuMemcpyHtoAAsync",
    "cuMemcpyHtoD", "cuMemcpyHtoDAsync", "cuMemcpyPeer", "cuMemcpyPeerAsync",
    "cuMemcpyWithAttributesAsync", "cuMemsetD16", "cuMemsetD16Async", "cuMemsetD2D16",
    "cuMemsetD2D16Async", "cuMemsetD2D32", "cuMemsetD2D32Async", "cuMemsetD2D8",
    "cuMemsetD2D8Async", "cuMemsetD32", "cuMemsetD32Async", "cuMemsetD8", "cuMemsetD8Async",
    "cuSubgridScheduleLaunch", "cudaGraphLaunch", "cudaLaunch", "cudaLaunchCooperativeKernel",
    "cudaLaunchCooperativeKernelMultiDevice", "cudaLaunchKernel", "cudaLaunchKernelExC",
    "cudaMemcpy", "cudaMemcpy2D", "cudaMemcpy2DArrayToArray", "cudaMemcpy2DAsync",
    "cudaMemcpy2DFromArray", "cudaMemcpy2DFromArrayAsync", "cudaMemcpy2DToArray",
    "cudaMemcpy2DToArrayAsync", "cudaMemcpy3D", "cudaMemcpy3DAsync", "cudaMemcpy3DBatchAsync",
    "cudaMemcpy3DPeer", "cudaMemcpy3DPeerAsync", "cudaMemcpy3DWithAttributesAsync",
    "cudaMemcpyArrayToArray", "cudaMemcpyAsync", "cudaMemcpyBatchAsync", "cudaMemcpyFromArray",
    "cudaMemcpyFromArrayAsync", "cudaMemcpyFromSymbol", "cudaMemcpyFromSymbolAsync",
    "cudaMemcpyPeer", "cudaMemcpyPeerAsync", "cudaMemcpyToArray", "cudaMemcpyToArrayAsync",
    "cudaMemcpyToSymbol", "cudaMemcpyToSymbolAsync", "cudaMemcpyWithAttributesAsync", "cudaMemset",
    "cudaMemset2D", "cudaMemset2DAsync", "cudaMemset3D", "cudaMemset3DAsync", "cudaMemsetAsync");

}  // namespace

bool submitsWork(std::string_view function) {
  const size_t suffix = function.find('_', function.find_first_not_of('_'));
  return std::find(kSubmittingFunctions.begin(), kSubmittingFunctions.end(),
                   function.substr(0, suffix)) != kSubmittingFunctions.end();
}

}  // namespace tracecup::recorder
