#include <gtest/gtest.h>

#include <array>
#include <cerrno>
#include <ctime>
#include <stdexcept>
#include <thread>
#include <vector>

#include "patch/doubler.h"

// Functions of one integer, each with a prologue that needs its own kind of care.
#if defined(__x86_64__)
asm(R"(
  .macro function name
    .balign 16
    .globl \name
    \name:
  .endm
  .text
  function ripRelative; add addend(%rip), %edi; mov %edi, %eax; ret
  function shortBranch; test %edi, %edi; je 1f; mov $7, %eax; ret; 1: mov $9, %eax; ret
  function tailJump; .byte 0xE9; .long ripRelative - . - 4
  function earlyCall; .cfi_startproc; push %rax; .cfi_def_cfa_offset 16; call throwIfNegative
    pop %rcx; .cfi_def_cfa_offset 8; ret; .cfi_endproc
  function tooShort; mov %edi, %eax; ret; .fill 8, 1, 0x90
  function loopsBack; xor %eax, %eax; 1: add %edi, %eax; dec %edi; jnz 1b; ret
  function loopsFromAfar; xor %eax, %eax; 1: add %edi, %eax; .fill 300, 1, 0x90
    dec %edi; jnz 1b; ret
  function looksLikeALoop; xor %eax, %eax; nop; nop; nop; mov $-7, %al; add %edi, %eax; ret
  function countRegister; jrcxz 1f; nop; nop; nop; 1: mov %edi, %eax; ret
  function unknownCode; .byte 0x06, 0x06, 0x06, 0x06, 0x06, 0xC3
  .irp n, 1, 2, 3, 4, 5, 6
    function framedPlus\n; push %rbp; mov %rsp, %rbp; push %r15
    lea \n(%rdi), %eax; pop %r15; pop %rbp; ret
  .endr
  // The prologue of NVIDIA's driver functions, with a slow instruction to catch threads inside it.
  function manyTargets
  .rept 200
    .balign 16; push %rbp; pause; pause; pop %rbp; lea 1(%rdi), %eax; ret
  .endr
  // Each starts one byte nearer to the end of a cache line.
  .balign 64
  .skip 56, 0xCC
  .globl unalignedTargets
  unalignedTargets:
  .rept 8
    lea 1(%rdi), %eax; xchg %ax, %ax; .skip 4, 0x90; ret; .skip 119, 0xCC
  .endr
  .data
  addend: .long 100
  .text
)");
#endif

extern "C" {
IntFunction ripRelative, shortBranch, tailJump, earlyCall, tooShort, loopsBack, loopsFromAfar,
    looksLikeALoop, countRegister, unknownCode, framedPlus1, framedPlus2, framedPlus3, framedPlus4,
    framedPlus5, framedPlus6, manyTargets, unalignedTargets;

int throwIfNegative(int value) {
  if (value < 0) throw std::domain_error("negative");
  return value;
}
}

namespace tracecup::patch {
namespace {

TEST(Patch, MovesRelativeOperandsAndBranches) {
  static std::atomic<bool> gate = false;
  ASSERT_EQ(doubleResultOf(ripRelative, 9, &gate), "");
  ASSERT_EQ(doubleResultOf(shortBranch, 16), "");
  ASSERT_EQ(doubleResultOf(tailJump, 5), "");
  EXPECT_EQ(ripRelative(1), 101);
  EXPECT_EQ(tailJump(1), 202);
  gate = true;
  EXPECT_EQ(ripRelative(1), 202);
  EXPECT_EQ(shortBranch(1), 14);
  EXPECT_EQ(shortBranch(0), 18);
}

TEST(Patch, ExceptionsPassThroughAMovedCall) {
  ASSERT_EQ(doubleResultOf(earlyCall, 8), "");
  EXPECT_EQ(earlyCall(4), 8);
  EXPECT_THROW(earlyCall(-1), std::domain_error);
}

#if defined(__x86_64__)
TEST(Patch, HooksInstalledTogetherTakeEffectAtTheEndAndCanBeStacked) {
  installTogether([] {
    ASSERT_EQ(doubleResultOf(framedPlus3, 13), "");
    ASSERT_EQ(doubleResultOf(framedPlus3, 0), "");
    ASSERT_EQ(doubleResultOf(framedPlus4, 13), "");
    EXPECT_EQ(framedPlus4(10), 14);
  });
  EXPECT_EQ(framedPlus3(10), 52);
  EXPECT_EQ(framedPlus4(10), 28);
}

TEST(Patch, FunctionsWithOnePrologueKeepTheirOwnBodiesAndLimits) {
  ASSERT_EQ(doubleResultOf(framedPlus1, 13), "");
  EXPECT_EQ(doubleResultOf(framedPlus2, 4), "it is shorter than a jump");
  ASSERT_EQ(doubleResultOf(framedPlus2, 13), "");
  EXPECT_EQ(framedPlus1(10), 22);
  EXPECT_EQ(framedPlus2(10), 24);
}

TEST(Patch, TwoGatedStubsFitInACacheLineAndEachFindsItsHandler) {
  static std::atomic<bool> gate = false;
  static std::array<Doubler, 2> doublers;
  std::array hooks{doublers[0].hookOn(framedPlus5, 13, &gate),
                   doublers[1].hookOn(framedPlus6, 13, &gate)};
  install(hooks);
  EXPECT_EQ(
      static_cast<uint8_t*>(doublers[1].original) - static_cast<uint8_t*>(doublers[0].original),
      32);
  EXPECT_EQ(std::pair(framedPlus5(10), framedPlus6(10)), std::pair(15, 16));
  gate = true;
  EXPECT_EQ(std::pair(framedPlus5(10), framedPlus6(10)), std::pair(30, 32));
}

TEST(Patch, RefusesWhatItCannotMoveAndLeavesItWorking) {
  EXPECT_EQ(doubleResultOf(tooShort, 0), "it is shorter than a jump");
  EXPECT_EQ(doubleResultOf(loopsBack, 9), "it jumps back into its first instructions");
  EXPECT_EQ(doubleResultOf(countRegister, 8), "it starts with 'jrcxz', which cannot be moved");
  EXPECT_EQ(doubleResultOf(unknownCode, 6), "it starts with an instruction that is not known");
  EXPECT_EQ(tooShort(3), 3);
  EXPECT_EQ(loopsBack(3), 6);
}

TEST(Patch, FindsALoopOfAnyLengthAndTakesNoOperandForOne) {
  EXPECT_EQ(doubleResultOf(loopsFromAfar, 313), "it jumps back into its first instructions");
  ASSERT_EQ(doubleResultOf(looksLikeALoop, 10), "");
  EXPECT_EQ(looksLikeALoop(1), 500);
}
#endif

__attribute__((noinline)) double mixed(float a, int b, double c) { return a + b * c; }

TEST(Patch, FloatingPointArgumentsSurviveTheTag) {
  static void* original = nullptr;
  const auto handler = +[](Tag tag, float a, int b, double c) {
    return -reinterpret_cast<decltype(&mixed)>(tag.as<void*>())(a, b, c);
  };
  Hook hook{.target = {reinterpret_cast<uint8_t*>(&mixed)},
            .handler = reinterpret_cast<void*>(handler),
            .tag = &original,
            .original = &original};
  install({&hook, 1});
  decltype(&mixed) volatile call = mixed;
  EXPECT_EQ(call(0.5F, 3, 4), -12.5);
}

TEST(Patch, ThreadsInsideAPrologueCarryOn) {
  constexpr size_t kTargets = 200;
  constexpr size_t kSpacing = 16;
  std::atomic<IntFunction*> target = manyTargets;
  std::atomic<int> wrong = 0;
  std::atomic<int> diverted = 0;
  std::vector<std::thread> callers(4);
  for (std::thread& caller : callers) {
    caller = std::thread([&] {
      while (IntFunction* function = target) {
        const int result = function(20);
        if (result == 42) diverted = 1;
        if (result != 21 && result != 42) ++wrong;
      }
    });
  }
  for (size_t i = 0; i < kTargets; ++i) {
    target = reinterpret_cast<IntFunction*>(reinterpret_cast<uint8_t*>(manyTargets) + i * kSpacing);
    std::this_thread::sleep_for(std::chrono::microseconds(200));
    EXPECT_EQ(doubleResultOf(target, 10), "");
  }
  while (diverted == 0) std::this_thread::yield();
  target = nullptr;
  for (std::thread& caller : callers) caller.join();
  EXPECT_EQ(wrong, 0);
}

#if defined(__x86_64__)
TEST(Patch, AJumpMayStraddleTwoCacheLines) {
  constexpr size_t kSpacing = 129;
  const auto targetAt = [](size_t i) {
    return reinterpret_cast<IntFunction*>(reinterpret_cast<uint8_t*>(unalignedTargets) +
                                          i * kSpacing);
  };
  std::atomic<IntFunction*> target = targetAt(0);
  std::atomic<int> wrong = 0;
  std::vector<std::thread> callers(2);
  for (std::thread& caller : callers) {
    caller = std::thread([&] {
      while (IntFunction* function = target) wrong += function(20) % 21 != 0 ? 1 : 0;
    });
  }
  for (size_t i = 0; i < 8; ++i) {
    ASSERT_EQ(reinterpret_cast<uintptr_t>(targetAt(i)) % 64, 56 + i);
    target = targetAt(i);
    std::this_thread::sleep_for(std::chrono::microseconds(200));
    EXPECT_EQ(doubleResultOf(target, 10), "");
    EXPECT_EQ(targetAt(i)(20), 42);
  }
  target = nullptr;
  for (std::thread& caller : callers) caller.join();
  EXPECT_EQ(wrong, 0);
}
#endif

TEST(Patch, SleepingThreadsAreNotInterrupted) {
  int result = -1;
  std::thread sleeper([&] {
    const timespec duration{0, 600'000'000};
    result = nanosleep(&duration, nullptr);
  });
  std::this_thread::sleep_for(std::chrono::milliseconds(200));
  EXPECT_EQ(doubleResultOf(throwIfNegative, 0), "");
  sleeper.join();
  EXPECT_EQ(result, 0);
}

}  // namespace
}  // namespace tracecup::patch
