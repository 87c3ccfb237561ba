#include "sources/nvtx/collectives.h"

#include <algorithm>
#include <array>
#include <map>
#include <mutex>

#include "base/per_process.h"
#include "base/text/format.h"
#include "base/text/libraries.h"

namespace tracecup::nvtx {
namespace {

struct Sequences {
  std::mutex mutex;
  std::map<uint64_t, uint64_t> byCommunicator;
};

}  // namespace

bool isCollective(const char* call) {
  static constexpr auto kCollectives = std::to_array<std::string_view>(
      {"ncclAllGather", "ncclAllReduce", "ncclAlltoAll", "ncclBcast", "ncclBroadcast", "ncclGather",
       "ncclReduce", "ncclReduceScatter", "ncclScatter"});
  return call != nullptr && std::ranges::find(kCollectives, call) != kCollectives.end();
}

void addSequenceNumber(std::string& json) {
  const std::optional<uint64_t> communicator = numberInPayloads(json, nccl_key::kCommunicator);
  if (!communicator) return;
  auto& [mutex, byCommunicator] = perProcess<Sequences>();
  const std::lock_guard lock(mutex);
  json.insert(json.size() - 1,
              formatted(",\n{}{}", nccl_key::kSequence, byCommunicator[*communicator]++));
}

}  // namespace tracecup::nvtx
