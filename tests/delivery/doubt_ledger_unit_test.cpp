#include "delivery/doubt_ledger.h"

#include <gtest/gtest.h>

#include <string>
#include <vector>

#include "base/diagnostics.h"

namespace tracecup::delivery {
namespace {

using timing::Doubt;
using Messages = std::vector<std::string>;

class Doubting : public testing::Test {
 protected:
  // Times are in microseconds.
  void add(int count, const char* name, Nanoseconds duration, Nanoseconds error = 2,
           Doubt doubt = Doubt::kNone) {
    records::GpuRecord record{.kernel{}};
    record.kernel.kind = CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL;
    record.kernel.name = name;
    for (int i = 0; i < count; ++i)
      ledger.add(record, {0, duration * kMicrosecond, error * kMicrosecond, doubt});
  }

  Messages newMessages() {
    ledger.report();
    Messages messages;
    for (; const auto diagnostic = diagnosticAt(seen_); ++seen_)
      messages.emplace_back(diagnostic->message);
    return messages;
  }

  const char* small = "_Z5smallPf";
  const char* large = "large";
  DoubtLedger ledger;

 private:
  size_t seen_ = 0;
};

TEST_F(Doubting, ItNamesTheKernelTheShareTheBoundAndTheCause) {
  add(3, small, 11);
  add(1, small, 11, 1260, Doubt::kCrowded);
  add(10, large, 1000);
  EXPECT_EQ(newMessages(),
            Messages{"the times of small(float*) (25% of the records, by up to 1260 us) are "
                     "estimates, because they may have waited for other streams' work"});
}

TEST_F(Doubting, AnInterruptionOfThePollerIsNotWorthAWord) {
  add(1000, large, 100);
  add(20, large, 100, 3000, Doubt::kUnwatched);
  EXPECT_EQ(newMessages(), Messages{});
  add(200, large, 100, 3000, Doubt::kUnwatched);
  EXPECT_EQ(newMessages().size(), 1);
}

TEST_F(Doubting, NorIsStagingOrANameThatTakesNoRealPartOfTheTime) {
  add(1000, large, 1000, 500, Doubt::kStaging);
  add(100, small, 10, 3000, Doubt::kUnwatched);
  EXPECT_EQ(newMessages(), Messages{});
}

TEST_F(Doubting, ANameComesAgainOnlyOnceItsDoubtHasGrownMuchOrInANewProfile) {
  add(1, large, 1000, 1001, Doubt::kOverlap);
  EXPECT_EQ(newMessages().size(), 1);
  add(2, large, 1000, 1002, Doubt::kOverlap);
  EXPECT_EQ(newMessages().size(), 0);
  add(10, large, 1000, 1003, Doubt::kOverlap);
  EXPECT_EQ(newMessages().size(), 1);
  ledger.clear();
  add(1, large, 1000, 1004, Doubt::kOverlap);
  EXPECT_EQ(newMessages().size(), 1);
}

TEST_F(Doubting, ManyProfilesLeaveRoomForOtherDiagnostics) {
  for (Nanoseconds profile = 0; profile < 2000; ++profile) {
    add(1, large, 1000, 1000 + profile, Doubt::kOverlap);
    ledger.report();
    ledger.clear();
  }
  EXPECT_LT(newMessages().size(), 500);
}

TEST_F(Doubting, OfManyNamesTheMostDoubtfulAreShown) {
  Nanoseconds error = 1000;
  for (const char* name : {"k1", "k2", "k3", "k4", "k5", "k6", "k7"})
    add(1, name, 10, ++error, Doubt::kCrowded);
  const std::string message = newMessages().at(0);
  EXPECT_TRUE(message.starts_with("the times of k7 (")) << message;
  EXPECT_NE(message.find("k3 (100% of the records, by up to 1003 us) and 2 more"), message.npos);
}

}  // namespace
}  // namespace tracecup::delivery
