#include "records/ring.h"

#include <gtest/gtest.h>

#include <cstring>
#include <thread>
#include <vector>

namespace tracecup::records {
namespace {

using SmallRing = Ring<256>;

// Its first byte is its size.
bool append(SmallRing& ring, size_t size, uint8_t value) {
  std::byte* entry = ring.append(size);
  if (entry == nullptr) return false;
  std::memset(entry, value, size);
  entry[0] = static_cast<std::byte>(size);
  return true;
}

std::vector<size_t> drainSizes(SmallRing& ring) {
  std::vector<size_t> sizes;
  ring.drain([&](const std::byte* entry, size_t /*reach*/) {
    return sizes.emplace_back(static_cast<size_t>(*entry));
  });
  return sizes;
}

TEST(Ring, ShowsEntriesOnlyOncePublished) {
  SmallRing ring;
  ASSERT_TRUE(append(ring, 3, 0));
  ASSERT_TRUE(append(ring, 16, 0));
  EXPECT_TRUE(drainSizes(ring).empty());
  ring.publish();
  EXPECT_EQ(drainSizes(ring), (std::vector<size_t>{3, 16}));
  EXPECT_TRUE(drainSizes(ring).empty());
}

TEST(Ring, RefusesWhenFullAndRecoversOnceDrained) {
  SmallRing ring;
  size_t accepted = 0;
  while (append(ring, 64, 0)) ++accepted;
  EXPECT_EQ(accepted, 4);
  ring.publish();
  EXPECT_EQ(drainSizes(ring).size(), 4);
  EXPECT_TRUE(append(ring, 64, 0));
}

TEST(Ring, CarriesEveryEntryWholeBetweenThreads) {
  constexpr size_t kEntries = 50'000;
  const auto sizeOf = [](size_t index) { return 1 + index * 7 % SmallRing::kLargestEntry; };
  SmallRing ring;
  std::thread producer([&] {
    for (size_t i = 0; i < kEntries; ++i) {
      while (!append(ring, sizeOf(i), static_cast<uint8_t>(i))) std::this_thread::yield();
      ring.publish();
    }
  });
  size_t seen = 0;
  size_t wrong = 0;
  while (seen < kEntries) {
    const bool any = ring.drain([&](const std::byte* first, size_t reach) {
      size_t taken = 0;
      for (; taken < reach; taken += sizeOf(seen++)) {
        std::vector expected(sizeOf(seen), static_cast<std::byte>(seen));
        expected[0] = static_cast<std::byte>(expected.size());
        wrong += std::equal(expected.begin(), expected.end(), first + taken) ? 0 : 1;
      }
      return taken;
    });
    if (!any) std::this_thread::yield();
  }
  producer.join();
  EXPECT_EQ(wrong, 0);
}

}  // namespace
}  // namespace tracecup::records
