// Relacy runs the shipped ring through every interleaving of a producer and a consumer, under the
// C++ memory model. It must also reject the ring with any one of its orderings relaxed.
#include <atomic>
#include <cstdio>
#include <memory>

#include "records/ring.h"

namespace {

// Relacy's header turns these names into macros.
constexpr std::memory_order kAcquire = std::memory_order_acquire;
constexpr std::memory_order kRelease = std::memory_order_release;

}  // namespace

#include <relacy/relacy.hpp>

namespace {

constexpr unsigned kProducer = 0;
constexpr unsigned kConsumer = 1;

// The ordering that is taken away.
struct Weakness {
  const char* name;
  unsigned thread;
  std::memory_order order;
};
const Weakness* planted = nullptr;

rl::memory_order modelled(std::memory_order order) {
  if (planted != nullptr && planted->order == order && planted->thread == rl::thread_index())
    return rl::mo_relaxed;
  if (order == kAcquire) return rl::mo_acquire;
  return order == kRelease ? rl::mo_release : rl::mo_relaxed;
}

template <typename T>
class ModelAtomic {
 public:
  explicit ModelAtomic(T value) { value_.store(value, rl::mo_relaxed, RL_INFO); }
  T load(std::memory_order order) const { return value_.load(modelled(order), RL_INFO); }
  void store(T value, std::memory_order order) { value_.store(value, modelled(order), RL_INFO); }

 private:
  rl::atomic<T> value_;
};

constexpr size_t kCapacity = 8;
using SmallRing = tracecup::records::Ring<kCapacity, ModelAtomic>;
// They go past the capacity, and one of them starts at its last byte.
constexpr std::array<size_t, 7> kSizes{2, 2, 2, 1, 2, 2, 1};

struct RingModel : rl::test_suite<RingModel, 2> {
  void thread(unsigned index) { index == kProducer ? produce() : consume(); }

  void after() {
    drain();
    RL_ASSERT(consumed == produced);
  }

  // A full ring refuses an entry, and the producer tries again later.
  void produce() {
    for (size_t attempt = 0; attempt < kSizes.size(); ++attempt) {
      if (std::byte* entry = ring.append(kSizes.at(produced))) {
        if (start == nullptr) start = entry;
        for (size_t i = 0; i < kSizes.at(produced); ++i) byteAt(entry + i)(RL_INFO) = produced;
        ++produced;
      }
      if (attempt % 2 == 0) ring.publish();
    }
  }

  void consume() {
    for (int pass = 0; pass < 2; ++pass) drain();
  }

  void drain() {
    ring.drain([&](const std::byte* entry, size_t /*reach*/) {
      for (size_t i = 0; i < kSizes.at(consumed); ++i)
        RL_ASSERT(byteAt(entry + i)(RL_INFO) == consumed);
      return kSizes.at(consumed++);
    });
  }

  // Relacy cannot see the ring's plain bytes, so each has a variable that stands for it.
  rl::var<size_t>& byteAt(const std::byte* address) { return bytes.at(address - start); }

  // Relacy does not give its suites the ring's alignment.
  alignas(SmallRing) static inline std::array<std::byte, sizeof(SmallRing)> storage;
  SmallRing& ring = *std::construct_at(reinterpret_cast<SmallRing*>(storage.data()));
  ~RingModel() { std::destroy_at(&ring); }

  std::array<rl::var<size_t>, kCapacity + SmallRing::kLargestEntry> bytes;
  const std::byte* start = nullptr;
  size_t produced = 0;
  size_t consumed = 0;
};

bool givesResult(rl::test_result_e expected) {
  rl::ostringstream log;
  rl::test_params parameters;
  parameters.search_type = rl::sched_full;
  parameters.output_stream = parameters.progress_stream = &log;
  rl::simulate<RingModel>(parameters);
  std::printf("%s: %s after %zu executions\n", planted != nullptr ? planted->name : "as shipped",
              rl::test_result_str(parameters.test_result), parameters.stop_iteration);
  if (parameters.test_result != expected) std::puts(log.str().c_str());
  return parameters.test_result == expected;
}

}  // namespace

int main() {
  bool passes = givesResult(rl::test_result_success);
  for (const Weakness& weakness : {Weakness{"relaxed publishing", kProducer, kRelease},
                                   Weakness{"relaxed look for entries", kConsumer, kAcquire},
                                   Weakness{"relaxed freeing", kConsumer, kRelease},
                                   Weakness{"relaxed look for room", kProducer, kAcquire}}) {
    planted = &weakness;
    passes &= givesResult(rl::test_result_data_race);
  }
  return passes ? 0 : 1;
}
