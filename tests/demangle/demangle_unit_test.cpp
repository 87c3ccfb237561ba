#include "demangle/demangle.h"

#include <gtest/gtest.h>

namespace {

using tracecup::demangleAnyLength;

TEST(Demangle, ANameOfAnyLengthIsRead) {
  for (const size_t depth : {1, 40, 100, 400}) {
    std::string symbol = "_Z6Kernel";
    std::string name = "void Kernel<";
    for (size_t level = 0; level < depth; ++level) {
      symbol += "I19ThreadblockIterator";
      name += "ThreadblockIterator<";
    }
    symbol += "Ii" + std::string(depth + 1, 'E') + "vv";
    name += "int>";
    for (size_t level = 0; level < depth; ++level) name += " >";
    EXPECT_EQ(demangleAnyLength(symbol), name + "()") << depth;
  }
}

TEST(Demangle, AnythingElseStaysAsItIs) {
  for (const std::string& text :
       {std::string("f"), std::string("_Z"), "_Z1fI" + std::string(60'000, 'P')})
    EXPECT_EQ(demangleAnyLength(text), text);
}

}  // namespace
