#include "cli/run/sources.h"

#include <cstdlib>

#include "base/text/format.h"
#include "base/text/libraries.h"
#include "trace/diagnostics.h"
#include "trace/fields.h"
#include "trace/format.h"

namespace tracecup::cli {
namespace {

struct LibraryVariable {
  std::string_view source;
  const char* name;
  // The least that gives a range for each call with GPU work.
  const char* level = "1";
};

constexpr auto kLibraryVariables = std::to_array<LibraryVariable>({
    {"cublas", "CUBLAS_NVTX_LEVEL"},
    {"cublas", "CUBLASLT_NVTX_LEVEL"},
    {"cublas", "CUBLASXT_NVTX_LEVEL"},
    {"cudnn", "CUDNN_NVTX_LEVEL"},
    {"cusolver", "CUSOLVERDN_NVTX_LEVEL"},
    {"cusparse", "CUSPARSE_NVTX_LEVEL", "2"},
});

// Of nsys's other sources, these are libraries whose GPU work is traced all the same.
constexpr auto kLibrarySources =
    trace::words("openacc", "openmp", "cudla", "cudla-verbose", "nvvideo");
constexpr auto kHostSources = trace::words(
    "mpi", "oshmem", "ucx", "syscall", "python-gil", "gds", "s3", "opengl", "vulkan", "openxr",
    "nvmedia", "opengl-annotations", "vulkan-annotations", "openxr-annotations");

// nsys takes a list of these, each with a threshold. All but "none" count as "all".
constexpr auto kBacktraced =
    trace::words("none", "all", "kernel", "memory", "sync", "other", "true");

template <size_t Size>
bool isAmong(const std::array<std::string_view, Size>& names, std::string_view name) {
  return std::ranges::find(names, name) != names.end();
}

std::vector<std::string_view> sourcesIn(std::string_view list) {
  std::vector<std::string_view> sources;
  for (size_t at = 0; at <= list.size(); at += sources.back().size() + 1)
    sources.push_back(list.substr(at, list.find(',', at) - at));
  return sources;
}

uint64_t samplePeriodOf(const DetailOptions& options, uint64_t byDefault) {
  constexpr unsigned kRateOfNsys = 1000;
  if (!options.samplesPython.value_or(options.sample != "none")) return 0;
  if (options.sampleRate != 0) return trace::kSecond / options.sampleRate;
  return options.samplesPython ? trace::kSecond / kRateOfNsys : byDefault;
}

// False if the source is no such library.
bool askLibraryForRanges(std::string_view source) {
  constexpr std::string_view kVerbose = "-verbose";
  const bool isVerbose = source.ends_with(kVerbose);
  if (isVerbose) source.remove_suffix(kVerbose.size());
  // NCCL makes them unasked.
  bool isLibrary = source == "nccl";
  for (const auto& [library, variable, level] : kLibraryVariables) {
    if (library != source) continue;
    // NOLINTNEXTLINE(concurrency-mt-unsafe): one thread.
    setenv(variable, isVerbose ? "2" : level, isVerbose ? 1 : 0);
    isLibrary = true;
  }
  return isLibrary;
}

}  // namespace

void chooseSources(std::string_view list, trace::RunSettings& run,
                   analysis::Diagnostics& diagnostics) {
  run.tracesCuda = run.tracesNvtx = false;
  for (const std::string_view source : sourcesIn(list)) {
    if (source == "cuda" || source == "cuda-sw" || source == "cuda-hw") {
      run.tracesCuda = true;
    } else if (source == "osrt") {
      run.osCallThreshold = 1;
    } else if (source == "nvtx" || askLibraryForRanges(source)) {
      run.tracesNvtx = true;
    } else if (isAmong(kLibrarySources, source) || isAmong(kHostSources, source)) {
      diagnostics.diagnose(
          trace::DiagnosticLevel::kNote, trace::diagnostic_id::kSourceNotTraced,
          formatted(
              "{} is not traced, because tracecup has no such source{}", source,
              isAmong(kHostSources, source) ? "" : "; -t cuda has its CUDA calls and kernels"));
    } else if (source != "none") {
      throw std::runtime_error(formatted("-t has the unknown source \"{}\"; see --help", source));
    }
  }
}

void chooseDetails(const DetailOptions& options, trace::RunSettings& run,
                   analysis::Diagnostics& diagnostics) {
  run.tracesMemory = options.tracesMemory;
  if (run.osCallThreshold != 0)
    run.osCallThreshold = std::max<uint64_t>(options.osCallThreshold, 1);
  for (const std::string_view each : sourcesIn(options.nativeBacktrace)) {
    if (!isAmong(kBacktraced, each.substr(0, each.find(':'))))
      throw std::runtime_error(
          formatted("--cudabacktrace takes all or none, and not \"{}\"", each));
  }
  run.readsNativeStacks = options.nativeBacktrace != "none";
  run.samplePeriod = samplePeriodOf(options, run.samplePeriod);
  run.readsStacks =
      options.pythonBacktrace != "none" || run.readsNativeStacks || options.samplesPython == true;
  if (!options.sample.empty() && options.sample != "none") {
    diagnostics.diagnose(
        trace::DiagnosticLevel::kNote, trace::diagnostic_id::kOptionIgnored,
        formatted("--sample={} samples only the Python stacks of threads that call CUDA",
                  options.sample));
  }
  std::string annotations;
  for (const std::string& each : options.pytorch) annotations += each != "none" ? each + "," : "";
  run.tracesNvtx |= !annotations.empty();
  // NOLINTNEXTLINE(concurrency-mt-unsafe): one thread.
  unsetenv(kPytorchVariable);
  // NOLINTNEXTLINE(concurrency-mt-unsafe): one thread.
  if (!annotations.empty()) setenv(kPytorchVariable, annotations.c_str(), 1);
}

void noteSilentLibraries(std::string_view list, analysis::Diagnostics& diagnostics) {
  for (const std::string_view source : sourcesIn(list)) {
    const std::string_view library = libraryOfDomain(source.substr(0, source.find('-')));
    if (library.empty() || diagnostics.hasCallsOf(library)) continue;
    diagnostics.diagnose(
        trace::DiagnosticLevel::kNote, trace::diagnostic_id::kSourceNotTraced,
        formatted("no {} call was traced: the program made none, its NVTX domain is "
                  "left out, or this build of the library gives no ranges",
                  library));
  }
}

}  // namespace tracecup::cli
