// The functions that patch_test.cpp patches, and the first instructions that only aarch64 has.
#if defined(__aarch64__)

#include <gtest/gtest.h>

#include <cstring>

#include "patch/doubler.h"

asm(R"(
  .macro function name
    .balign 16
    .globl \name
    .type \name, %function
    \name:
  .endm
  .text
  function ripRelative; adrp x1, addend; ldr w1, [x1, :lo12:addend]; add w0, w0, w1; ret
  function shortBranch; cbz w0, 1f; mov w0, 7; ret; 1: mov w0, 9; ret
  function tailJump; b ripRelative
  function earlyCall; .cfi_startproc; str x30, [sp, -16]!; .cfi_def_cfa_offset 16
    .cfi_offset 30, -16; bl throwIfNegative; ldr x30, [sp], 16; ret; .cfi_endproc
  function manyTargets
  .rept 200
    .balign 16; add w0, w0, 1; ret
  .endr

  .balign 16
  literals: .quad -5; .double 2.5; .float 3.5; .long 0, 0, 0; .long 6, 7, 8, 9
  function nearAddress; adr x1, literals + 1; ldrsb w0, [x1, -1]; ret
  function loadsWord; ldr w0, literals; ret
  function loadsLong; ldr x0, literals; lsr x0, x0, 32; ret
  function loadsSigned; ldrsw x0, literals; lsr x0, x0, 32; ret
  function prefetches; prfm pldl1keep, literals; ret
  function loadsFloat; ldr s1, literals + 16; fcvtzs w0, s1; ret
  function loadsDouble; ldr d1, literals + 8; fcvtzs w0, d1; ret
  function loadsVector; ldr q1, literals + 32; mov w0, v1.s[3]; ret
  1: mov w0, 4; ret
  function testsBit; tbnz w0, 1, 1b; mov w0, 5; ret
  function compares; cmp w0, 2; b branchesOnFlags
  function branchesOnFlags; b.eq 1b; mov w0, 5; ret
  // It returns how far into it the call came back.
  function firstCall; bl 1f; ret; 1: adr x1, firstCall; sub x0, x30, x1; mov x30, x15; ret
  function callsFirstCall; mov x15, x30; b firstCall
  function signsReturn; hint 25; add w0, w0, 1; hint 29; ret
  function onlyReturns; ret

  function loopsBack; 1: sub w0, w0, 1; cbnz w0, 1b; ret
  function unknownCode; udf 0
  function breaks; brk 0
  function callsIndirectly; blr x0
  .data
  addend: .long 100
  .text
)");

extern "C" IntFunction nearAddress, loadsWord, loadsLong, loadsSigned, prefetches, loadsFloat,
    loadsDouble, loadsVector, testsBit, compares, branchesOnFlags, firstCall, callsFirstCall,
    signsReturn, onlyReturns, loopsBack, unknownCode, breaks, callsIndirectly;

namespace tracecup::patch {
namespace {

TEST(Patch, MovesEachKindOfFirstInstruction) {
  const std::initializer_list<std::pair<IntFunction*, int>> results{
      {nearAddress, -5}, {loadsWord, -5},  {loadsLong, -1},  {loadsSigned, -1},
      {prefetches, 2},   {loadsFloat, 3},  {loadsDouble, 2}, {loadsVector, 9},
      {testsBit, 4},     {signsReturn, 3}, {onlyReturns, 2}};
  for (const auto& [function, result] : results) {
    ASSERT_EQ(function(2), result);
    ASSERT_EQ(doubleResultOf(function, 0), "");
    EXPECT_EQ(function(2), 2 * result);
  }
  EXPECT_EQ(testsBit(1), 10);
}

TEST(Patch, AClosedGateKeepsTheFlagsAndTheReturnAddress) {
  static const std::atomic<bool> kClosed = false;
  ASSERT_EQ(doubleResultOf(branchesOnFlags, 0, &kClosed), "");
  ASSERT_EQ(doubleResultOf(firstCall, 0, &kClosed), "");
  EXPECT_EQ(compares(2), 4);
  EXPECT_EQ(compares(3), 5);
  EXPECT_EQ(callsFirstCall(0), 4);
}

TEST(Patch, RefusesWhatItCannotMoveAndLeavesItWorking) {
  EXPECT_EQ(doubleResultOf(loopsBack, 12), "it jumps back into its first instructions");
  EXPECT_EQ(doubleResultOf(unknownCode, 4), "it starts with an instruction that is not known");
  EXPECT_EQ(doubleResultOf(breaks, 4), "a debugger has a breakpoint in it");
  EXPECT_EQ(doubleResultOf(callsIndirectly, 4), "it starts with an indirect call");
  EXPECT_EQ(loopsBack(3), 0);
}

}  // namespace
}  // namespace tracecup::patch

#endif
