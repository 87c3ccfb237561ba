#include "analysis/kernel_names.h"

#include <gtest/gtest.h>

namespace {

using Names = std::vector<std::string>;

Names briefNamesOf(const Names& names) {
  const std::vector<std::string_view> views(names.begin(), names.end());
  return tracecup::analysis::briefKernelNames(views, views.size(), 90);
}

std::string elementwiseKernel(const std::string& functor, const std::string& type) {
  const std::string operation =
      "at::native::BinaryFunctor<" + type + ", at::native::" + functor + "<" + type + "> >";
  return "void at::native::vectorized_elementwise_kernel<4, " + operation +
         ", std::array<char*, 3ul> >(int, " + operation + ")";
}

TEST(KernelNames, KeepWhatTellsThemApart) {
  const Names brief = briefNamesOf(
      {elementwiseKernel("MulFunctor", "float"), elementwiseKernel("AddFunctor", "float"),
       elementwiseKernel("AddFunctor", "double"), elementwiseKernel("DivFunctor", "double")});
  EXPECT_EQ(brief, (Names{"vectorized_elementwise_kernel<…MulFunctor…>",
                          "vectorized_elementwise_kernel<…float…AddFunctor…>",
                          "vectorized_elementwise_kernel<…double…AddFunctor…>",
                          "vectorized_elementwise_kernel<…DivFunctor…>"}));
}

TEST(KernelNames, ThatAreShortOrNoTemplatesAreOnlyCut) {
  const std::string plain(100, 'x');
  EXPECT_EQ(briefNamesOf({"void add<int>(int*)", plain, plain + "<", "\x1b"}),
            (Names{"void add<int>(int*)", plain.substr(0, 90) + "...", plain.substr(0, 90) + "...",
                   "\\x1b"}));
}

}  // namespace
