#include "dispatch/effects.h"

#include <gtest/gtest.h>

#include "dispatch/api_function.h"

namespace tracecup::dispatch {
namespace {

// No row has both of these.
bool hasNoRow(std::string_view name) {
  return effectsOf(name).has(Effect::kSubmits) && effectsOf(name).has(Effect::kEditsGraph);
}

TEST(Effects, EveryFunctionOfTheToolkitHasARow) {
  ASSERT_GT(driverFunctions().size(), 400);
  for (const ApiFunction& function : driverFunctions())
    EXPECT_FALSE(hasNoRow(function.name)) << function.name;
  EXPECT_TRUE(hasNoRow("cuDeviceGetNothing"));
  EXPECT_TRUE(hasNoRow("cuZzz"));
}

TEST(Effects, ARowServesEveryVersionOfItsFunction) {
  for (const char* name : {"cuMemcpyHtoD", "cuMemcpyHtoD_v2", "cuMemcpyHtoD_v2_ptds"}) {
    EXPECT_TRUE(effectsOf(name).has(Effect::kSubmits) && effectsOf(name).has(Effect::kBlocks));
    EXPECT_FALSE(hasNoRow(name));
  }
  EXPECT_FALSE(effectsOf("cuMemcpyHtoDAsync_v2").has(Effect::kBlocks));
}

}  // namespace
}  // namespace tracecup::dispatch
