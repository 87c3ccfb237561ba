#include "model/known_streams.h"

#include <algorithm>
#include <map>
#include <mutex>
#include <tuple>

#include "base/thread_identity.h"
#include "driver/scopes.h"

namespace tracecup::model {
namespace {

// The handle, and for a built-in one the context and the thread that give it its meaning.
using Key = std::tuple<CUstream, const Context*, uint64_t>;

struct Streams {
  std::mutex mutex;
  std::map<Key, KnownStream> byKey;
};

// A thread's own streams end with it, without a call that we could see.
struct OwnStreams {
  ~OwnStreams() {
    auto& [mutex, byKey] = perProcess<Streams>();
    const std::lock_guard lock(mutex);
    for (const Key& key : keys) byKey.erase(key);
  }

  std::vector<Key> keys;
};

Key keyOf(CUstream handle) {
  if (!isBuiltIn(handle)) return {handle, nullptr, 0};
  return {handle, currentContext(),
          handle == CU_STREAM_PER_THREAD ? ThreadIdentity::current().serial : 0};
}

}  // namespace

std::optional<KnownStream> knownStream(CUstream handle) {
  const Key key = keyOf(handle);
  auto& [mutex, byKey] = perProcess<Streams>();
  {
    const std::lock_guard lock(mutex);
    if (const auto known = byKey.find(key); known != byKey.end()) return known->second;
  }
  const std::optional<Stream> stream = executesWork(handle) ? describeStream(handle) : std::nullopt;
  if (!stream) return std::nullopt;
  if (handle == CU_STREAM_PER_THREAD) PerThread<OwnStreams>::get().keys.push_back(key);
  KnownStream known{*stream, handle};
  const driver::RelaxedCapture relaxed;
  driver::cuStreamGetPriority(handle, &known.priority);
  const std::lock_guard lock(mutex);
  return byKey.try_emplace(key, known).first->second;
}

void setCapture(CUstream handle, CUgraph graph) {
  const Key key = keyOf(handle);
  auto& [mutex, byKey] = perProcess<Streams>();
  const std::lock_guard lock(mutex);
  if (const auto known = byKey.find(key); known != byKey.end()) known->second.capture = graph;
}

void forgetStream(CUstream handle) {
  const Key key = keyOf(handle);
  auto& [mutex, byKey] = perProcess<Streams>();
  const std::lock_guard lock(mutex);
  byKey.erase(key);
}

void forgetStreamsOf(const Context& context) {
  auto& [mutex, byKey] = perProcess<Streams>();
  const std::lock_guard lock(mutex);
  std::erase_if(byKey, [&](const auto& each) { return each.second.context == &context; });
}

std::vector<KnownStream> knownStreamsOf(const Context* context) {
  auto& [mutex, byKey] = perProcess<Streams>();
  const std::lock_guard lock(mutex);
  std::vector<KnownStream> found;
  for (const auto& [key, stream] : byKey) {
    if (context == nullptr || stream.context == context) found.push_back(stream);
  }
  std::sort(found.begin(), found.end(), [](const auto& a, const auto& b) { return a.id < b.id; });
  return found;
}

}  // namespace tracecup::model
