#include "cli/watch/histories.h"

namespace tracecup::cli {
namespace {

// Enough for about 140,000 kernels a second.
constexpr size_t kBytesForEachSecond = 4U << 20U;
constexpr size_t kFewestSeconds = 10;
// So that a trace of its death can still be written.
constexpr uint64_t kShortestAfterlife = 10 * trace::kSecond;

}  // namespace

History& Histories::of(const trace::Process& process) {
  for (History& history : histories_) {
    const trace::Process& known = history.process();
    if (known.pid == process.pid && known.began == process.began) return history;
  }
  return histories_.emplace_back(process, span_, hang_);
}

void Histories::trim() {
  // A process that has ended may be why another hangs, which shows only later.
  const uint64_t afterlife = areKept() ? std::max(span_ + hang_, kShortestAfterlife) : 0;
  // Counted from the latest news of any, so that the last processes are never forgotten.
  uint64_t now = 0;
  for (const History& history : histories_) now = std::max(now, history.lastHeard());
  histories_.remove_if([&](const History& history) {
    return history.connections == 0 &&
           (!history.oldest() || now >= history.lastHeard() + afterlife);
  });
  size_t bytes = 0;
  for (const History& history : histories_) bytes += history.bytes();
  const size_t limit = kBytesForEachSecond * std::max(span_ / trace::kSecond, kFewestSeconds);
  while (bytes > limit) {
    History& oldest = *std::ranges::min_element(
        histories_, {}, [](const History& each) { return each.oldest().value_or(UINT64_MAX); });
    if (!oldest.oldest()) return;
    bytes -= oldest.bytes();
    oldest.dropOldest();
    bytes += oldest.bytes();
  }
}

}  // namespace tracecup::cli
