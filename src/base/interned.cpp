#include "base/interned.h"

#include <array>
#include <deque>
#include <mutex>
#include <string>
#include <unordered_set>

#include "base/diagnostics.h"
#include "base/per_process.h"

namespace tracecup {
namespace {

constexpr size_t kLongestName = size_t{1} << 20U;
constexpr size_t kNameAllowance = size_t{512} << 20U;
// What the containers and the allocator add to a text.
constexpr size_t kBytesBesideText = 96;

class InternedStrings {
 public:
  // Null if it is new and would take the total past `allowance`.
  const char* keep(std::string_view text, size_t allowance) {
    const std::lock_guard lock(mutex_);
    if (const auto known = index_.find(text); known != index_.end()) return known->data();
    if (bytes_ + text.size() + kBytesBesideText > allowance) return nullptr;
    bytes_ += text.size() + kBytesBesideText;
    return index_.insert(storage_.emplace_back(text)).first->data();
  }

 private:
  std::mutex mutex_;
  std::deque<std::string> storage_;
  std::unordered_set<std::string_view> index_;
  size_t bytes_ = 0;
};

}  // namespace

const char* intern(std::string_view text) {
  return perProcess<InternedStrings>().keep(text, SIZE_MAX);
}

const char* internName(NameKind kind, std::string_view name) {
  if (name.size() > kLongestName)
    warn(diagnostic::kNameLost, "names longer than 1 MiB are cut to that length");
  InternedStrings& names = perProcess<std::array<InternedStrings, 2>>()[static_cast<size_t>(kind)];
  if (const char* kept = names.keep(name.substr(0, kLongestName), kNameAllowance)) return kept;
  warn(diagnostic::kNameLost,
       kind == NameKind::kSymbol
           ? "the names of kernels and variables fill 512 MiB, so new ones are left out"
           : "NVTX's texts fill 512 MiB, so new ones are left out; put what varies in a payload");
  return "<too many names>";
}

}  // namespace tracecup
