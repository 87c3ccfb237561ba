// Every instruction is one word, so a patch replaces only the first, and a few masks tell whether
// that one depends on its address.
#include <array>
#include <atomic>
#include <cstddef>
#include <cstring>
#include <optional>

#include "patch/arch.h"

namespace tracecup::patch::arch {

const size_t kStubSize = 256;
// Short of a branch's 128 MiB, so that the module's other functions reach their stubs too.
const size_t kReach = size_t{112} << 20U;
const size_t kPatchSize = sizeof(uint32_t);
const size_t kProgramCounterOffset = offsetof(ucontext_t, uc_mcontext.pc);

namespace {

using Word = uint32_t;

// x16 carries no argument, and a jump through it may land where a call may.
constexpr Word kScratch = 16;
constexpr Word kLinkRegister = 30;
constexpr Word kBranch = 0x14000000;

// The signed count of words in an instruction that is relative to its own address.
struct Offset {
  unsigned shift;
  unsigned width;

  int64_t in(Word word) const {
    return static_cast<int32_t>(word << (32 - shift - width)) >> (32 - width);
  }
  Word replaced(Word word, int64_t words) const {
    const Word mask = ((1U << width) - 1) << shift;
    return (word & ~mask) | (static_cast<Word>(words) << shift & mask);
  }
};
constexpr Offset kLongOffset{0, 26};
constexpr Offset kMediumOffset{5, 19};
constexpr Offset kShortOffset{5, 14};

bool isJump(Word word) { return (word & 0xFC000000) == kBranch; }
bool isCall(Word word) { return (word & 0xFC000000) == 0x94000000; }
bool isIndirectCall(Word word) { return (word & 0xFEFFF000) == 0xD63F0000; }
bool isAddress(Word word) { return (word & 0x1F000000) == 0x10000000; }  // adr, adrp
bool isLiteralLoad(Word word) { return (word & 0x3B000000) == 0x18000000; }
bool isBreakpoint(Word word) { return (word & 0xFFE0001F) == 0xD4200000; }
bool isUndefined(Word word) { return word >> 16U == 0; }

std::optional<Offset> conditionalOffset(Word word) {
  if ((word & 0xFF000000) == 0x54000000) return kMediumOffset;  // b.cond
  if ((word & 0x7E000000) == 0x34000000) return kMediumOffset;  // cbz, cbnz
  if ((word & 0x7E000000) == 0x36000000) return kShortOffset;   // tbz, tbnz
  return std::nullopt;
}

Word wordAt(const uint8_t* code) {
  Word word = 0;
  std::memcpy(&word, code, sizeof word);
  return word;
}

uintptr_t numberOf(const void* pointer) { return reinterpret_cast<uintptr_t>(pointer); }

int64_t wordsBetween(uintptr_t from, uintptr_t to) { return static_cast<int64_t>(to - from) / 4; }

Word jump(uintptr_t from, uintptr_t to) {
  const Word word = kLongOffset.replaced(kBranch, wordsBetween(from, to));
  if (kLongOffset.in(word) != wordsBetween(from, to))
    throw Unrelocatable("its stub is out of reach");
  return word;
}

void synchroniseCaches(uint8_t* start, uint8_t* end) {
  __builtin___clear_cache(reinterpret_cast<char*>(start), reinterpret_cast<char*>(end));
}

class Assembler {
 public:
  explicit Assembler(std::span<uint8_t>& memory) : free_(memory) {}

  uint8_t* here() const { return free_.data(); }

  void code(std::initializer_list<Word> words) {
    const size_t size = words.size() * sizeof(Word);
    if (size > free_.size()) throw Unrelocatable("its first instruction is too long to move");
    std::memcpy(here(), words.begin(), size);
    free_ = free_.subspan(size);
  }

  void load(Word target, uint64_t value) {
    for (Word part = 0; part < 4; ++part) {
      const Word opcode = part == 0 ? 0xD2800000 : 0xF2800000;  // movz, movk
      code({opcode | part << 21U | static_cast<Word>(value >> 16 * part & 0xFFFFU) << 5U | target});
    }
  }

  void jumpNear(uintptr_t target) { code({jump(numberOf(here()), target)}); }

  void jumpFar(const void* target) {
    load(kScratch, numberOf(target));
    code({0xD61F0200});  // br x16
  }

 private:
  std::span<uint8_t>& free_;
};

void moveAddress(Word word, uintptr_t entry, Assembler& out) {
  const int64_t offset = kMediumOffset.in(word)*4 + (word >> 29U & 3U);
  const bool isPage = word >> 31U != 0;
  out.load(word & 31U, isPage ? (entry & ~uintptr_t{0xFFF}) + offset * 0x1000 : entry + offset);
}

void moveLiteralLoad(Word word, uintptr_t entry, Assembler& out) {
  // The same loads through a register: w, x, sw, prfm, then s, d, q and one that is not defined.
  constexpr std::array<Word, 8> kLoads{0xB9400000, 0xF9400000, 0xB9800000, 0xF9800000,
                                       0xBD400000, 0xFD400000, 0x3DC00000, 0};
  out.load(kScratch, entry + kMediumOffset.in(word)*4);
  out.code({kLoads[(word >> 24U & 4U) | word >> 30U] | kScratch << 5U | (word & 31U)});
}

// Copies the first instruction, then goes on in the function.
void moveFirstInstruction(const FunctionCode& function, Assembler& out) {
  const Word word = wordAt(function.entry);
  const uintptr_t entry = numberOf(function.entry);
  const uintptr_t next = entry + sizeof word;
  if (isBreakpoint(word)) throw Unrelocatable("a debugger has a breakpoint in it");
  if (isUndefined(word)) throw Unrelocatable("it starts with an instruction that is not known");
  if (isIndirectCall(word)) throw Unrelocatable("it starts with an indirect call");

  if (isJump(word) || isCall(word)) {
    // A call returns to the function itself: the stub has no unwind information.
    if (isCall(word)) out.load(kLinkRegister, next);
    return out.jumpNear(entry + kLongOffset.in(word)*4);
  }
  if (const std::optional<Offset> offset = conditionalOffset(word)) {
    out.code({offset->replaced(word, 2)});
    out.jumpNear(next);
    return out.jumpNear(entry + offset->in(word)*4);
  }
  if (isAddress(word)) {
    moveAddress(word, entry, out);
  } else if (isLiteralLoad(word)) {
    moveLiteralLoad(word, entry, out);
  } else {
    out.code({word});
  }
  out.jumpNear(next);
}

void refuseIfItLoopsToItsStart(const FunctionCode& function) {
  for (size_t index = 0; index < function.size / sizeof(Word); ++index) {
    const Word word = wordAt(function.entry + index * sizeof(Word));
    const std::optional<Offset> offset = isJump(word) ? kLongOffset : conditionalOffset(word);
    if (offset && offset->in(word) == -static_cast<int64_t>(index))
      throw Unrelocatable("it jumps back into its first instructions");
  }
}

void callPreservingArguments(const void* handler, Assembler& out) {
  // Pushes x29 and x30, then x0 to x7, and x8, which may point at the result.
  out.code({0xA9BA7BFD, 0xA90107E0, 0xA9020FE2, 0xA90317E4, 0xA9041FE6, 0xF9002BE8});
  out.code({0xADBF07E0, 0xADBF0FE2, 0xADBF17E4, 0xADBF1FE6});  // Pushes q0 to q7.
  out.load(kScratch, numberOf(handler));
  out.code({0xD63F0200});  // blr x16
  out.code({0xACC11FE6, 0xACC117E4, 0xACC10FE2, 0xACC107E0});
  out.code({0xF9402BE8, 0xA9441FE6, 0xA94317E4, 0xA9420FE2, 0xA94107E0, 0xA8C67BFD});  // pops them
}

void insertTag(const void* tag, Assembler& out) {
  for (Word to = 7; to > 0; --to) {
    out.code({0x4EA01C00 | (to - 1) << 16U | (to - 1) << 5U | to});  // mov v(to), v(to-1)
  }
  out.load(kScratch, numberOf(tag));
  out.code({0x9E670200});  // fmov d0, x16
}

}  // namespace

Stub writeStub(const Hook& hook, StubMemory& memory) {
  refuseIfItLoopsToItsStart(hook.target);
  const StubMemory before = memory;
  Assembler toFunction(memory.toFunction);
  Assembler toHandler(memory.toHandler);
  const bool gated = hook.kind == HookKind::kWrap && hook.gate != nullptr;
  Stub stub{.site = hook.target.entry};
  stub.entry = gated || hook.kind == HookKind::kPrecede ? toFunction.here() : toHandler.here();
  if (gated) {
    toFunction.load(kScratch, numberOf(hook.gate));
    toFunction.code({0x39400210});  // ldrb w16, [x16]
    const int64_t distance = wordsBetween(numberOf(toFunction.here()), numberOf(toHandler.here()));
    toFunction.code({kMediumOffset.replaced(0x35000000 | kScratch, distance)});  // cbnz
  } else if (hook.kind == HookKind::kPrecede) {
    callPreservingArguments(hook.handler, toFunction);
  }
  stub.original = toFunction.here();
  moveFirstInstruction(hook.target, toFunction);

  if (hook.kind == HookKind::kWrap) insertTag(hook.tag, toHandler);
  if (hook.kind != HookKind::kPrecede) toHandler.jumpFar(hook.handler);
  synchroniseCaches(before.toFunction.data(), toFunction.here());
  synchroniseCaches(before.toHandler.data(), toHandler.here());

  jump(numberOf(hook.target.entry), numberOf(stub.entry));  // Refuses now, since divert() cannot.
  // Arm lets only a few kinds of instruction be replaced while another core may fetch them. So the
  // site is listed as moved, which makes install() pause the other threads.
  stub.moved.push_back({numberOf(stub.site), numberOf(stub.site)});
  return stub;
}

bool straddlesCacheLines(const uint8_t* /*site*/) { return false; }

// To write a barrier would be no safer than to write the jump.
void bar(uint8_t* /*site*/) {}

void divert(uint8_t* site, const uint8_t* stub) {
  std::atomic_ref(*reinterpret_cast<Word*>(site)) = jump(numberOf(site), numberOf(stub));
  synchroniseCaches(site, site + sizeof(Word));
}

bool startsWithJump(const uint8_t* function) {
  return isJump(wordAt(function)) || isBreakpoint(wordAt(function));
}

uintptr_t stackPointer(const ucontext_t& context) { return context.uc_mcontext.sp; }

intptr_t resultRegister(const ucontext_t& context) {
  return static_cast<intptr_t>(context.uc_mcontext.regs[0]);
}
uintptr_t programCounter(const ucontext_t& context) { return context.uc_mcontext.pc; }

void setProgramCounter(ucontext_t& context, uintptr_t address) { context.uc_mcontext.pc = address; }

}  // namespace tracecup::patch::arch
