#include "programs/differential/clock_sample.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>

#include "bench/native/client.h"
#include "bench/native/harness.h"

namespace tracecup::differential {

using bench::check;
using bench::timestamp;

ClockSample sampleClocks(cudaStream_t stream, Pings* pings) {
  pings->sent = 0;
  for (volatile uint64_t& answer : pings->answers) answer = 0;
  std::array<void*, 1> arguments{static_cast<void*>(&pings)};
  check(cudaLaunchKernel(answeringKernel(), 1, 1, arguments.data(), 0, stream));

  // The GPU reads its clock after each ping is sent, and before the answer is seen.
  const uint64_t origin = timestamp();
  double least = std::numeric_limits<double>::lowest();
  double most = std::numeric_limits<double>::max();
  for (uint32_t i = 0; i < kPings; ++i) {
    // Pings must meet the GPU's reads at every phase, for one of them to be seen at once.
    const uint64_t due = timestamp() + i * 37 % 1000;
    uint64_t sent = 0;
    while (sent < due) sent = timestamp();
    pings->sent = i + 1;
    while (pings->answers[i] == 0)
      if (timestamp() - origin > 20 * kPatience) throw std::runtime_error("a ping had no answer");
    const uint64_t seen = timestamp();
    const double gpu = since(pings->answers[0], pings->answers[i]);
    least = std::max(least, since(origin, sent) - gpu);
    most = std::min(most, since(origin, seen) - gpu);
  }
  check(cudaStreamSynchronize(stream));
  return {pings->answers[0], origin + std::llround((least + most) / 2), std::abs(most - least) / 2,
          static_cast<double>(pings->tick)};
}

double hostTimeOf(uint64_t gpu, const ClockSample& before, const ClockSample& after,
                  uint64_t origin) {
  const double rate = since(before.host, after.host) / since(before.gpu, after.gpu);
  return since(origin, before.host) + rate * since(before.gpu, gpu);
}

}  // namespace tracecup::differential
