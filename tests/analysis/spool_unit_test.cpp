#include "analysis/timeline/spool.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <array>
#include <random>

namespace tracecup::analysis {
namespace {

TEST(Spool, GivesEachListInOrderHoweverLittleFitsInMemory) {
  for (const size_t mostHeld : {7, 1500, 100'000}) {
    Spool spool(mostHeld);
    std::array<std::vector<uint64_t>, 3> added;
    std::minstd_rand random(mostHeld);
    for (uint64_t at = 0; at < 20'000; ++at) {
      const size_t list = random() % 8 % added.size();
      added.at(list).push_back(at + random() % 3000);
      spool.add(list, {.start = added.at(list).back()});
    }
    for (const size_t list : {2, 0, 1, 0}) {
      std::vector<uint64_t> scanned;
      spool.scan(list, [&](std::span<const Span> spans) {
        for (const Span& each : spans) scanned.push_back(each.start);
      });
      std::ranges::sort(added.at(list));
      EXPECT_EQ(scanned, added.at(list));
    }
  }
}

}  // namespace
}  // namespace tracecup::analysis
