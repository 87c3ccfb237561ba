#include "tables/effects.h"

#include <gtest/gtest.h>

#include "dispatch/api_function.h"

namespace tracecup::tables {
namespace {

TEST(Effects, EveryFunctionOfTheToolkitHasARow) {
  ASSERT_GT(dispatch::driverFunctions().size(), 400);
  for (const auto& function : dispatch::driverFunctions())
    EXPECT_TRUE(findEffects(function.name)) << function.name;
}

TEST(Effects, AFunctionWithNoRowIsAssumedToDoAnything) {
  for (const char* name : {"cuDeviceGetNothing", "cuZzz", "zz", "__", ""}) {
    EXPECT_FALSE(findEffects(name));
    for (const Effect effect : {Effect::kSubmits, Effect::kOrders, Effect::kEditsGraph})
      EXPECT_TRUE(effectsOf(name).has(effect));
  }
}

TEST(Effects, ARowServesEveryVersionOfItsFunction) {
  for (const char* name : {"cuMemcpyHtoD", "cuMemcpyHtoD_v2", "cuMemcpyHtoD_v2_ptds"}) {
    EXPECT_TRUE(effectsOf(name).has(Effect::kSubmits) && effectsOf(name).has(Effect::kBlocks));
    EXPECT_FALSE(effectsOf(name).has(Effect::kEditsGraph));
  }
  EXPECT_TRUE(findEffects("__cudaLaunchKernel_ptsz"));
  EXPECT_FALSE(effectsOf("cuMemcpyHtoDAsync_v2").has(Effect::kBlocks));
}

}  // namespace
}  // namespace tracecup::tables
