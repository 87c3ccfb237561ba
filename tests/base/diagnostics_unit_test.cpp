#include "base/diagnostics.h"

#include <gtest/gtest.h>

namespace tracecup {
namespace {

TEST(Diagnostics, PastAThousandDifferentOnesTheRestAreOnlyCounted) {
  for (int i = 0; i < 1100; ++i) diagnose(Severity::kDebug, diagnostic::kNoGpu, std::to_string(i));
  diagnose(Severity::kDebug, diagnostic::kNoGpu, "0");
  EXPECT_EQ(diagnosticAt(0).value().count, 2);
  EXPECT_STREQ(diagnosticAt(999).value().message, "999");
  EXPECT_EQ(diagnosticAt(1000).value().count, 100);
  EXPECT_STREQ(diagnosticAt(999).value().id.name, "no-gpu");
  EXPECT_STREQ(diagnosticAt(1000).value().id.name, "too-many-diagnostics");
  EXPECT_FALSE(diagnosticAt(1001));
}

}  // namespace
}  // namespace tracecup
