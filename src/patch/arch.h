// What the patcher needs to know about a CPU. One source file implements it for each.
#pragma once

#include <ucontext.h>

#include <array>
#include <cstdint>
#include <span>
#include <stdexcept>
#include <vector>

#include "patch/hook.h"

namespace tracecup::patch::arch {

// The most that a stub takes of each part of a StubMemory.
extern const size_t kStubSize;
// How far from a function its stub may lie.
extern const size_t kReach;
// The bytes that one call of divert() may touch.
extern const size_t kPatchSize;
// In a ucontext_t.
extern const size_t kProgramCounterOffset;

// The function's first instructions cannot be moved safely.
class Unrelocatable : public std::runtime_error {
  using std::runtime_error::runtime_error;
};

struct MovedInstruction {
  uintptr_t from;
  uintptr_t to;
};

struct Stub {
  // Where the jump goes in the function. It may follow instructions that the stub undoes.
  uint8_t* site = nullptr;
  uint8_t* entry = nullptr;
  uint8_t* original = nullptr;
  // The overwritten instructions after the first: a thread may be stopped at one of them.
  std::vector<MovedInstruction> moved;
};

// Free memory for stubs. What runs while nothing is traced is kept together, so that it takes
// little of the program's instruction cache.
struct StubMemory {
  std::span<uint8_t> toFunction;
  std::span<uint8_t> toHandler;
};

// Writes a hook's stub at the start of `memory`, which shrinks. The function is left untouched.
// Throws Unrelocatable.
Stub writeStub(const Hook& hook, StubMemory& memory);

// Whether a jump there would lie in two cache lines. Another core may then see half of a store.
bool straddlesCacheLines(const uint8_t* site);

// Makes threads that reach a stub's site wait there for divert(). It changes only that one
// instruction, so it is safe wherever they are.
void bar(uint8_t* site);

// Overwrites a stub's site with a jump, in one store. Does not allocate.
void divert(uint8_t* site, const uint8_t* stub);

// At its entry, or at its site. Also true for a breakpoint, which may hide one.
bool startsWithJump(const uint8_t* function);

uintptr_t stackPointer(const ucontext_t& context);
// The register in which a system call gives its result.
intptr_t resultRegister(const ucontext_t& context);
uintptr_t programCounter(const ucontext_t& context);
void setProgramCounter(ucontext_t& context, uintptr_t address);

}  // namespace tracecup::patch::arch
