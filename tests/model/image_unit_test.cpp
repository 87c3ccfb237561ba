#include <gtest/gtest.h>

#include <filesystem>
#include <random>

#include "base/read_file.h"
#include "model/device.h"
#include "model/fat_binary.h"
#include "model/symbols.h"

namespace tracecup::model {
namespace {

// tests/programs/driver_calls.cu, as nvcc packs it in each of its modes.
std::string readImage(const std::string& mode, const char* stem = "driver_calls_") {
  const auto folder = std::filesystem::read_symlink("/proc/self/exe").parent_path();
  return readFile((folder / (stem + mode + ".fatbin")).c_str()).value();
}

Names driverCallersIn(Bytes cubin) {
  const auto file = ElfFile::parse(cubin);
  return file ? kernelsThatCallDriver(*file) : Names();
}

TEST(Image, FindsTheKernelsThatCallTheDriverHoweverItIsPacked) {
  for (const char* mode : {"none", "speed", "size"}) {
    const std::string image = readImage(mode);
    const Bytes fatBinary = fatBinaryAt(image.data());
    ASSERT_EQ(fatBinary.size(), image.size()) << mode;
    const std::vector<std::byte> cubin = cubinFor(fatBinary, 86);
    EXPECT_EQ(ElfFile::sizeOf(cubin.data()), cubin.size()) << mode;
    EXPECT_EQ(driverCallersIn(cubin), (Names{"asserts", "prints"})) << mode;
    EXPECT_TRUE(cubinFor(fatBinary, 75).empty()) << mode;
  }
}

TEST(Image, ACubinAndItsPtxNameTheSameVariables) {
  const std::string image = readImage("", "variables");
  const Bytes fatBinary = fatBinaryAt(image.data());
  const Names expected{"constant", "initialised", "internal", "managed", "zeroed"};
  for (const int capability : {75, 80, 90, 100, 120}) {
    const std::vector<std::byte> cubin = cubinFor(fatBinary, capability);
    EXPECT_EQ(variablesOfCubin(ElfFile::parse(cubin).value()), expected) << capability;
  }
  const std::vector<std::byte> ptx = ptxFor(fatBinary, 999);
  EXPECT_EQ(variablesOfPtx({reinterpret_cast<const char*>(ptx.data()), ptx.size()}), expected);
}

TEST(Image, ReadsHandWrittenPtx) {
  EXPECT_EQ(variablesOfPtx(
                ".global .u32 a, b[2] = {1, c},\n\td;.const\t.f32 e=1.0; ld.global.u32 %r, [f];"),
            (Names{"a", "b", "d", "e"}));
  EXPECT_TRUE(variablesOfPtx(".global").empty());
  EXPECT_TRUE(variablesOfPtx(".global .align").empty());
}

TEST(Device, AVirtualGpuIsKnownByItsProfile) {
  for (const char* name : {"NVIDIA A40-8Q", "GRID A100D-3-40C"})
    EXPECT_TRUE(isVirtualGpuName(name)) << name;
  for (const char* name :
       {"NVIDIA A100-SXM4-80GB", "NVIDIA H200", "NVIDIA A10G", "T4-", "X-Q", "X-12"}) {
    EXPECT_FALSE(isVirtualGpuName(name)) << name;
  }
}

TEST(Image, TextIsNeitherACubinNorAFatBinary) {
  EXPECT_TRUE(fatBinaryAt(".version 7.0").empty());
  EXPECT_EQ(ElfFile::sizeOf(""), 0);
}

TEST(Image, DamageIsRejectedOrSurvived) {
  const std::string image = readImage("none");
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
    unaffected += driverCallersIn(damaged) == driverCallersIn(cubin) ? 1 : 0;
  }
  EXPECT_GT(unaffected, 1900);
  EXPECT_LT(unaffected, 2000) << "some of the damage must reach what the parser reads";
}

}  // namespace
}  // namespace tracecup::model
