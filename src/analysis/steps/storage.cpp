#include "analysis/steps/storage.h"

#include <cereal/archives/portable_binary.hpp>
#include <cereal/types/array.hpp>
#include <cereal/types/optional.hpp>
#include <cereal/types/string.hpp>
#include <cereal/types/vector.hpp>
#include <sstream>

#include "trace/format.h"

// Each binds all members by name, so that a new one does not compile until it is stored.
#define TRACECUP_STORE(Type, ...)                 \
  template <typename Archive>                     \
  void serialize(Archive& archive, Type& value) { \
    auto& [__VA_ARGS__] = value;                  \
    archive(__VA_ARGS__);                         \
  }

// NOLINTBEGIN(misc-use-internal-linkage): cereal finds them by their argument's namespace.
namespace tracecup::trace {
TRACECUP_STORE(Rank, index, count)
TRACECUP_STORE(Process, id, pid, began, name, host, rank)
}  // namespace tracecup::trace

namespace tracecup::analysis {

TRACECUP_STORE(Diagnostic, level, id, message, count)
TRACECUP_STORE(Figure, name, part, count, mean, errorOfMean, median, spread)
TRACECUP_STORE(Saving, problem, sites, time, cost, count, bytes, blockedIn)
TRACECUP_STORE(Collective, key, start, end)
TRACECUP_STORE(Detail::Slice, lane, name, site, part, start, duration)
TRACECUP_STORE(Detail::Stack, frames, time)
TRACECUP_STORE(Detail, texts, duration, slices, isCut, stacks)
TRACECUP_STORE(GpuSummary, process, device, steps, warmUpSteps, hasMuchAfter, hasMarkedSteps, step,
               parts, communication, inCollectives, waitInSends, wholeParts, wholeCommunication,
               kernels, sites, savings, collectives, detail)
TRACECUP_STORE(Summary, gpus, diagnostics)
// NOLINTEND(misc-use-internal-linkage)

namespace {

// With a checksum, since cereal trusts the sizes that it reads.
std::string headingOf(const std::string& body) {
  return std::string(kSummaryMagic) + TRACECUP_VERSION " " +
         std::to_string(trace::TextHash()(body));
}

}  // namespace

std::string storedSummary(const Summary& summary) {
  std::ostringstream output;
  cereal::PortableBinaryOutputArchive{output}(summary);
  const std::string body = std::move(output).str();
  return headingOf(body) + "\n" + std::to_string(body.size()) + "\n" + body;
}

Summary loadSummary(std::istream& input) {
  constexpr size_t kLargest = size_t{1} << 32U;
  std::string heading;
  size_t size = 0;
  std::getline(input, heading) >> size;
  std::string body(input.ignore() && size < kLargest ? size : 0, '\0');
  if (!input.read(body.data(), static_cast<std::streamsize>(body.size())) ||
      heading != headingOf(body))
    throw std::runtime_error("a summary is damaged, or from another version of tracecup");
  std::istringstream stream(std::move(body));
  Summary summary;
  cereal::PortableBinaryInputArchive{stream}(summary);
  return summary;
}

}  // namespace tracecup::analysis
