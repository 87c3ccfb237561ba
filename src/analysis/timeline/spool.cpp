#include "analysis/timeline/spool.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdlib>
#include <string>
#include <system_error>
#include <tuple>
#include <utility>

#include "base/files/temporary_folder.h"

namespace tracecup::analysis {
namespace {

constexpr size_t kBatch = 1024;

// A range comes before those inside it. The rest makes the order the same for any input.
constexpr auto kIsEarlier = [](const Span& a, const Span& b) {
  if (a.start != b.start) return a.start < b.start;
  return std::tie(a.kind, b.end, a.lane, a.correlation) <
         std::tie(b.kind, a.end, b.lane, b.correlation);
};

[[noreturn]] void failInTemporaryFile() {
  throw std::system_error(errno, std::generic_category(),
                          "cannot keep a temporary file in " + temporaryFolder() + " (TMPDIR)");
}

}  // namespace

void Spool::spill() {
  if (!file_) {
    std::string path = temporaryFolder() + "/tracecup.XXXXXX";
    const int descriptor = mkostemp(path.data(), O_CLOEXEC);
    if (descriptor < 0) failInTemporaryFile();
    unlink(path.c_str());
    file_.reset(fdopen(descriptor, "w"));
    if (!file_) failInTemporaryFile();
  }
  for (List& list : lists_) {
    std::vector<Span>& spans = list.held;
    if (spans.empty()) continue;
    std::sort(spans.begin(), spans.end(), kIsEarlier);
    if (std::fwrite(spans.data(), sizeof(Span), spans.size(), file_.get()) != spans.size())
      failInTemporaryFile();
    list.runs.push_back({std::exchange(written_, written_ + spans.size()), spans.size()});
    spans = std::vector<Span>();
  }
  if (std::fflush(file_.get()) != 0) failInTemporaryFile();
  held_ = 0;
}

void Spool::merge(const std::vector<Run>& runs, const Visitor& visit) const {
  struct Cursor {
    Run rest;
    std::vector<Span> spans;
    size_t next = 0;
  };
  const auto refill = [&](Cursor& cursor) {
    cursor.spans.resize(std::min<uint64_t>(cursor.rest.count, kBatch));
    const auto size = static_cast<ssize_t>(cursor.spans.size() * sizeof(Span));
    const auto offset = static_cast<off_t>(cursor.rest.first * sizeof(Span));
    if (pread(fileno(file_.get()), cursor.spans.data(), size, offset) != size)
      failInTemporaryFile();
    cursor.rest = {cursor.rest.first + cursor.spans.size(),
                   cursor.rest.count - cursor.spans.size()};
    cursor.next = 0;
  };
  const auto isLater = [](const Cursor& a, const Cursor& b) {
    return kIsEarlier(b.spans[b.next], a.spans[a.next]);
  };
  std::vector<Cursor> heap;
  for (const Run& run : runs) refill(heap.emplace_back(Cursor{run}));
  std::ranges::make_heap(heap, isLater);
  while (!heap.empty()) {
    std::ranges::pop_heap(heap, isLater);
    Cursor& first = heap.back();
    // Runs hardly overlap, so most of a batch goes at once.
    const size_t from = first.next++;
    while (first.next < first.spans.size() && (heap.size() == 1 || !isLater(first, heap[0])))
      ++first.next;
    visit(std::span(first.spans).subspan(from, first.next - from));
    if (first.next == first.spans.size()) refill(first);
    first.spans.empty() ? heap.pop_back()
                        : static_cast<void>(std::ranges::push_heap(heap, isLater));
  }
}

void Spool::scan(size_t list, const Visitor& visit) {
  if (list >= lists_.size()) return;
  if (written_ != 0 && held_ != 0) spill();
  List& own = lists_[list];
  if (written_ != 0) return merge(own.runs, visit);
  if (!std::exchange(own.isSorted, true)) std::sort(own.held.begin(), own.held.end(), kIsEarlier);
  visit(own.held);
}

}  // namespace tracecup::analysis
