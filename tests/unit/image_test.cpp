#include "model/image.h"

#include <gtest/gtest.h>

#include <filesystem>
#include <fstream>
#include <iterator>
#include <random>

#include "model/fat_binary.h"

namespace tracecup::model {
namespace {

// tests/programs/driver_calls.cu, as nvcc packs it in each of its modes.
std::vector<char> readImage(const std::string& mode) {
  const auto folder = std::filesystem::read_symlink("/proc/self/exe").parent_path();
  std::ifstream file(folder / ("driver_calls_" + mode + ".fatbin"), std::ios::binary);
  return {std::istreambuf_iterator<char>(file), {}};
}

TEST(Image, FindsTheKernelsThatCallTheDriverHoweverItIsPacked) {
  for (const char* mode : {"none", "speed", "size"}) {
    const std::vector<char> image = readImage(mode);
    const Bytes fatBinary = fatBinaryAt(image.data());
    ASSERT_EQ(fatBinary.size(), image.size()) << mode;
    const std::vector<std::byte> cubin = cubinFor(fatBinary, 86);
    EXPECT_EQ(ElfFile::sizeOf(cubin.data()), cubin.size()) << mode;
    EXPECT_EQ(kernelsThatCallDriver(cubin), (Names{"asserts", "prints"})) << mode;
    EXPECT_TRUE(cubinFor(fatBinary, 75).empty()) << mode;
  }
}

TEST(Image, TextIsNeitherACubinNorAFatBinary) {
  EXPECT_TRUE(fatBinaryAt(".version 7.0").empty());
  EXPECT_EQ(ElfFile::sizeOf(""), 0);
}

TEST(Image, DamageIsRejectedOrSurvived) {
  const std::vector<char> image = readImage("none");
  const std::vector<std::byte> cubin = cubinFor(fatBinaryAt(image.data()), 80);
  for (size_t size = 0; size < cubin.size() / 2; size += 7) {
    EXPECT_FALSE(ElfFile::parse(Bytes(cubin).first(size))) << size;
    EXPECT_TRUE(cubinFor(std::as_bytes(std::span(image)).first(size), 80).empty()) << size;
  }
  std::mt19937 random(1);  // NOLINT(cert-msc*): the test must be repeatable.
  int unaffected = 0;
  for (int round = 0; round < 2000; ++round) {
    std::vector<std::byte> damaged = cubin;
    damaged[random() % damaged.size()] = std::byte{0xFF};
    unaffected += kernelsThatCallDriver(damaged) == kernelsThatCallDriver(cubin) ? 1 : 0;
  }
  EXPECT_GT(unaffected, 1900);
  EXPECT_LT(unaffected, 2000) << "some of the damage must reach what the parser reads";
}

}  // namespace
}  // namespace tracecup::model
