#include "base/interned.h"

#include <deque>
#include <mutex>
#include <string>
#include <unordered_set>

#include "base/per_process.h"

namespace tracecup {
namespace {

struct InternedStrings {
  std::mutex mutex;
  std::deque<std::string> storage;
  std::unordered_set<std::string_view> index;
};

}  // namespace

const char* intern(std::string_view text) {
  auto& [mutex, storage, index] = perProcess<InternedStrings>();
  const std::lock_guard lock(mutex);
  if (const auto known = index.find(text); known != index.end()) return known->data();
  return index.insert(storage.emplace_back(text)).first->data();
}

}  // namespace tracecup
