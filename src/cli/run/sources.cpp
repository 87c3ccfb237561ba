#include "cli/run/sources.h"

#include <cstdlib>

#include "base/text/format.h"
#include "trace/diagnostics.h"
#include "trace/fields.h"

namespace tracecup::cli {
namespace {

struct LibraryVariable {
  std::string_view source;
  const char* name;
};

constexpr auto kLibraryVariables = std::to_array<LibraryVariable>({
    {"cublas", "CUBLAS_NVTX_LEVEL"},
    {"cublas", "CUBLASLT_NVTX_LEVEL"},
    {"cublas", "CUBLASXT_NVTX_LEVEL"},
    {"cudnn", "CUDNN_NVTX_LEVEL"},
    {"cusolver", "CUSOLVERDN_NVTX_LEVEL"},
    {"cusparse", "CUSPARSE_NVTX_LEVEL"},
});

// Of nsys's other sources, these are libraries whose GPU work is traced all the same.
constexpr auto kLibrarySources =
    trace::words("openacc", "openmp", "cudla", "cudla-verbose", "nvvideo");
constexpr auto kHostSources = trace::words(
    "osrt", "mpi", "oshmem", "ucx", "syscall", "python-gil", "gds", "s3", "opengl", "vulkan",
    "openxr", "nvmedia", "opengl-annotations", "vulkan-annotations", "openxr-annotations");

template <size_t Size>
bool isAmong(const std::array<std::string_view, Size>& names, std::string_view name) {
  return std::ranges::find(names, name) != names.end();
}

// False if the source is no such library.
bool askLibraryForRanges(std::string_view source) {
  constexpr std::string_view kVerbose = "-verbose";
  const bool isVerbose = source.ends_with(kVerbose);
  if (isVerbose) source.remove_suffix(kVerbose.size());
  // NCCL makes them unasked.
  bool isLibrary = source == "nccl";
  for (const auto& [library, variable] : kLibraryVariables) {
    if (library != source) continue;
    // NOLINTNEXTLINE(concurrency-mt-unsafe): one thread.
    setenv(variable, isVerbose ? "2" : "1", isVerbose ? 1 : 0);
    isLibrary = true;
  }
  return isLibrary;
}

}  // namespace

void chooseSources(std::string_view list, trace::RunSettings& run, analysis::Findings& findings) {
  run.tracesCuda = run.tracesNvtx = false;
  for (size_t at = 0; at <= list.size();) {
    const std::string_view source = list.substr(at, list.find(',', at) - at);
    at += source.size() + 1;
    if (source == "cuda" || source == "cuda-sw" || source == "cuda-hw") {
      run.tracesCuda = true;
    } else if (source == "nvtx" || askLibraryForRanges(source)) {
      run.tracesNvtx = true;
    } else if (isAmong(kLibrarySources, source) || isAmong(kHostSources, source)) {
      findings.diagnose(
          trace::DiagnosticLevel::kNote, trace::diagnostic_id::kSourceNotTraced,
          formatted(
              "{} is not traced, because tracecup has no such source{}", source,
              isAmong(kHostSources, source) ? "" : "; -t cuda has its CUDA calls and kernels"));
    } else if (source != "none") {
      throw std::runtime_error(formatted("-t has the unknown source \"{}\"; see --help", source));
    }
  }
}

}  // namespace tracecup::cli
