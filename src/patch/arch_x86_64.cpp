#include <capstone/capstone.h>

#include <algorithm>
#include <cstddef>
#include <cstring>
#include <initializer_list>
#include <limits>
#include <optional>

#include "base/per_process.h"
#include "base/prefetch.h"
#include "base/text/format.h"
#include "patch/arch.h"

namespace tracecup::patch::arch {

const size_t kStubSize = 256;
// Short of 2 GiB, so that a moved instruction still reaches its module's data.
const size_t kReach = size_t{3} << 29U;
const size_t kPatchSize = sizeof(uint64_t);
const size_t kProgramCounterOffset = offsetof(ucontext_t, uc_mcontext.gregs[REG_RIP]);

namespace {

constexpr uint8_t kJump = 0xE9;
constexpr size_t kJumpSize = 5;
constexpr size_t kLongestInstruction = 15;
constexpr uint8_t kNop = 0x90;

bool isShortPush(uint8_t code) { return (code & 0xF8U) == 0x50; }

// The barrier takes two bytes of one instruction, so the jump goes after any that have only one.
size_t siteOffset(const FunctionCode& function) {
  constexpr size_t kLatestSite = 8;
  const size_t end = function.size != 0 ? std::min(function.size, kLatestSite) : kLatestSite;
  size_t offset = 0;
  while (offset < end && (isShortPush(function.entry[offset]) || function.entry[offset] == kNop))
    ++offset;
  return offset;
}

class Decoder {
 public:
  Decoder() {
    if (cs_open(CS_ARCH_X86, CS_MODE_64, &handle_) != CS_ERR_OK) throw Unrelocatable("no decoder");
    cs_option(handle_, CS_OPT_DETAIL, CS_OPT_ON);
    instruction_ = cs_malloc(handle_);
  }

  // Valid until the next call. Null for bytes that are no known instruction.
  const cs_insn* decode(const uint8_t* code, size_t available) {
    auto address = reinterpret_cast<uint64_t>(code);
    return cs_disasm_iter(handle_, &code, &available, &address, instruction_) ? instruction_
                                                                              : nullptr;
  }

  bool isIn(cs_group_type group) const { return cs_insn_group(handle_, instruction_, group); }

 private:
  csh handle_ = 0;
  cs_insn* instruction_ = nullptr;
};

class Assembler {
 public:
  explicit Assembler(std::span<uint8_t>& memory) : free_(memory) {}

  uint8_t* here() const { return free_.data(); }

  void bytes(std::span<const uint8_t> code) {
    if (code.size() > free_.size())
      throw Unrelocatable("its first instructions are too long to move");
    std::copy(code.begin(), code.end(), free_.begin());
    free_ = free_.subspan(code.size());
  }
  void code(std::initializer_list<uint8_t> list) { bytes({list.begin(), list.size()}); }

  template <typename T>
  void value(T number) {
    bytes({reinterpret_cast<const uint8_t*>(&number), sizeof number});
  }

  // A 32-bit field counted from the end of its instruction, which has `trailing` more bytes.
  void displacementTo(uintptr_t target, size_t trailing = 0) {
    const auto end = reinterpret_cast<uintptr_t>(here()) + sizeof(int32_t) + trailing;
    const auto distance = static_cast<int64_t>(target - end);
    if (distance != static_cast<int32_t>(distance))
      throw Unrelocatable("its operand is out of reach");
    value(static_cast<int32_t>(distance));
  }

  void jumpNear(uintptr_t target) {
    code({kJump});
    displacementTo(target);
  }

  // r11 carries no argument and need not survive a call.
  void loadScratch(const void* pointer) {
    code({0x49, 0xBB});  // movabs r11, pointer
    value(reinterpret_cast<uintptr_t>(pointer));
  }

  void jumpFar(const void* target) {
    loadScratch(target);
    code({0x41, 0xFF, 0xE3});  // jmp r11
  }

 private:
  std::span<uint8_t>& free_;
};

bool isRelativeBranch(const Decoder& decoder, const cs_insn& instruction) {
  const bool branches = decoder.isIn(CS_GRP_JUMP) || decoder.isIn(CS_GRP_CALL) ||
                        decoder.isIn(CS_GRP_BRANCH_RELATIVE);
  const cs_x86& x86 = instruction.detail->x86;
  return branches && x86.op_count == 1 && x86.operands[0].type == X86_OP_IMM;
}

uintptr_t branchTarget(const cs_insn& instruction) {
  return static_cast<uintptr_t>(instruction.detail->x86.operands[0].imm);
}

bool buildsFrame(const cs_insn& instruction) {
  const cs_x86_op& first = instruction.detail->x86.operands[0];
  const bool setsFrameRegister =
      first.type == X86_OP_REG && (first.reg == X86_REG_RSP || first.reg == X86_REG_RBP);
  return instruction.id == X86_INS_PUSH ||
         (setsFrameRegister && (instruction.id == X86_INS_MOV || instruction.id == X86_INS_SUB));
}

void moveBranch(const cs_insn& instruction, Assembler& out) {
  const uint8_t* opcode = instruction.detail->x86.opcode;
  const bool shortConditional = (opcode[0] & 0xF0U) == 0x70;
  const bool nearConditional = opcode[0] == 0x0F && (opcode[1] & 0xF0U) == 0x80;
  if (instruction.id == X86_INS_CALL) {
    // Return to the function itself: the stub has no unwind information.
    out.loadScratch(reinterpret_cast<const void*>(instruction.address + instruction.size));
    out.code({0x41, 0x53, kJump});  // push r11; jmp
  } else if (instruction.id == X86_INS_JMP) {
    out.code({kJump});
  } else if (shortConditional || nearConditional) {
    const uint8_t condition = opcode[shortConditional ? 0 : 1] & 0x0FU;
    out.code({0x0F, static_cast<uint8_t>(0x80U | condition)});
  } else {
    throw Unrelocatable(
        formatted("it starts with '{}', which cannot be moved", instruction.mnemonic));
  }
  out.displacementTo(branchTarget(instruction));
}

void movePlain(const cs_insn& instruction, Assembler& out) {
  const cs_x86& x86 = instruction.detail->x86;
  const std::span<const uint8_t> bytes(instruction.bytes, instruction.size);
  for (const cs_x86_op& operand : std::span(x86.operands, x86.op_count)) {
    if (operand.type != X86_OP_MEM) continue;
    const bool wrapsAt32Bits = operand.mem.base == X86_REG_EIP;
    if (operand.mem.base != X86_REG_RIP && !wrapsAt32Bits) continue;
    const size_t field = x86.encoding.disp_offset;
    if (wrapsAt32Bits || field == 0 || field + sizeof(int32_t) > bytes.size()) {
      throw Unrelocatable("it starts with an operand that cannot be moved");
    }
    const auto trailing = bytes.subspan(field + sizeof(int32_t));
    int32_t displacement = 0;
    std::memcpy(&displacement, &bytes[field], sizeof displacement);
    out.bytes(bytes.first(field));
    out.displacementTo(instruction.address + instruction.size + displacement, trailing.size());
    out.bytes(trailing);
    return;
  }
  out.bytes(bytes);
}

// Whether the bytes before `end`, read as a branch's displacement, lead into the jump's place.
template <typename Displacement>
bool leadsToEntry(const FunctionCode& function, size_t patched, size_t end) {
  Displacement displacement = 0;
  if (end < sizeof displacement) return false;
  std::memcpy(&displacement, function.entry + end - sizeof displacement, sizeof displacement);
  return end + displacement < patched;
}

// A branch ends with its displacement, so none that ends later than this can go back there. That
// spares decoding nearly all of a long function, which takes milliseconds.
size_t endOfPossibleLoops(const FunctionCode& function, size_t patched) {
  size_t end = function.size;
  while (end != 0 && !leadsToEntry<int8_t>(function, patched, end) &&
         !leadsToEntry<int32_t>(function, patched, end))
    --end;
  return end;
}

void refuseIfEnteredMidway(Decoder& decoder, const FunctionCode& function, size_t patched) {
  const auto entry = reinterpret_cast<uintptr_t>(function.entry);
  for (size_t offset = 0, end = endOfPossibleLoops(function, patched); offset < end;) {
    const cs_insn* instruction = decoder.decode(function.entry + offset, function.size - offset);
    if (instruction == nullptr)
      throw Unrelocatable("it holds an instruction that is not understood");
    if (isRelativeBranch(decoder, *instruction) && instruction->id != X86_INS_CALL &&
        branchTarget(*instruction) - entry < patched) {
      throw Unrelocatable("it jumps back into its first instructions");
    }
    offset += instruction->size;
  }
}

// One that only builds a frame, and moves unchanged. Thousands of functions share a few of them,
// and to decode each anew would take a third of the time to load.
struct PlainPrologue {
  std::vector<uint8_t> bytes;
  std::vector<size_t> innerOffsets;
};

std::optional<std::vector<MovedInstruction>> moveIfKnown(std::span<const uint8_t> code,
                                                         Assembler& out) {
  for (const auto& [bytes, innerOffsets] : perProcess<std::vector<PlainPrologue>>()) {
    if (std::mismatch(bytes.begin(), bytes.end(), code.begin(), code.end()).first != bytes.end())
      continue;
    const auto from = reinterpret_cast<uintptr_t>(code.data());
    const auto to = reinterpret_cast<uintptr_t>(out.here());
    std::vector<MovedInstruction> moved;
    moved.reserve(innerOffsets.size());
    for (const size_t offset : innerOffsets) moved.push_back({from + offset, to + offset});
    out.bytes(bytes);
    out.jumpNear(from + bytes.size());
    return moved;
  }
  return std::nullopt;
}

void rememberIfUnchanged(std::span<const uint8_t> prologue, const uint8_t* copy,
                         std::span<const MovedInstruction> moved) {
  constexpr size_t kMostRemembered = 64;
  auto& known = perProcess<std::vector<PlainPrologue>>();
  if (known.size() == kMostRemembered || !std::equal(prologue.begin(), prologue.end(), copy))
    return;
  PlainPrologue plain{{prologue.begin(), prologue.end()}, {}};
  for (const MovedInstruction& each : moved)
    plain.innerOffsets.push_back(each.from - reinterpret_cast<uintptr_t>(prologue.data()));
  known.push_back(std::move(plain));
}

// Copies the instructions up to the end of the jump at `site`, then goes on in the function.
std::vector<MovedInstruction> movePrologue(const FunctionCode& function, size_t site,
                                           Assembler& out) {
  const size_t patched = site + kJumpSize;
  const size_t limit = function.size != 0 ? function.size : patched + kLongestInstruction;
  if (auto moved = moveIfKnown({function.entry, limit}, out)) return std::move(*moved);
  auto& decoder = perProcess<Decoder>();
  const uint8_t* copy = out.here();
  std::vector<MovedInstruction> moved;
  bool onlyBuildsFrame = true;
  size_t offset = 0;
  while (offset < patched) {
    if (offset >= limit) throw Unrelocatable("it is shorter than a jump");
    const cs_insn* instruction = decoder.decode(function.entry + offset, limit - offset);
    if (instruction == nullptr)
      throw Unrelocatable("it starts with an instruction that is not known");
    if (offset > site)
      moved.push_back({instruction->address, reinterpret_cast<uintptr_t>(out.here())});
    offset += instruction->size;

    const bool leaves = decoder.isIn(CS_GRP_RET) || instruction->id == X86_INS_JMP;
    if (leaves && offset < patched) throw Unrelocatable("it is shorter than a jump");
    if (decoder.isIn(CS_GRP_INT)) throw Unrelocatable("a debugger has a breakpoint in it");
    if (offset == site + 1)
      throw Unrelocatable(
          formatted("it starts with '{}', which cannot be undone", instruction->mnemonic));
    if (isRelativeBranch(decoder, *instruction)) {
      moveBranch(*instruction, out);
    } else if (decoder.isIn(CS_GRP_CALL)) {
      throw Unrelocatable("it starts with an indirect call");
    } else {
      movePlain(*instruction, out);
    }
    onlyBuildsFrame &= buildsFrame(*instruction) || instruction->id == X86_INS_ENDBR64;
  }
  out.jumpNear(reinterpret_cast<uintptr_t>(function.entry) + offset);
  // No loop starts inside the set-up of a frame, and decoding whole functions is slow.
  if (onlyBuildsFrame) {
    rememberIfUnchanged({function.entry, offset}, copy, moved);
  } else {
    refuseIfEnteredMidway(decoder, function, patched);
  }
  return moved;
}

void undoUpToSite(const FunctionCode& function, size_t site, Assembler& out) {
  constexpr uint8_t kPushToPop = 8;
  while (site-- != 0) {
    const uint8_t code = function.entry[site];
    if (isShortPush(code)) out.code({static_cast<uint8_t>(code + kPushToPop)});
  }
}

// movups between xmm0 to xmm7 and the top of the stack. 0x11 stores, and 0x10 loads.
void moveFloatArguments(uint8_t opcode, Assembler& out) {
  for (unsigned xmm = 0; xmm < 8; ++xmm) {
    out.code({0x0F, opcode, static_cast<uint8_t>(0x44U | xmm << 3U), 0x24,
              static_cast<uint8_t>(16 * xmm)});
  }
}

void callPreservingArguments(const void* handler, Assembler& out) {
  // Seven pushes also align the stack for the call.
  out.code({0x57, 0x56, 0x52, 0x51, 0x41, 0x50, 0x41, 0x51, 0x50});  // rdi rsi rdx rcx r8 r9 rax
  out.code({0x48, 0x83, 0xC4, 0x80});                                // add rsp, -128
  moveFloatArguments(0x11, out);
  out.loadScratch(handler);
  out.code({0x41, 0xFF, 0xD3});  // call r11
  moveFloatArguments(0x10, out);
  out.code({0x48, 0x83, 0xEC, 0x80});                                // sub rsp, -128
  out.code({0x58, 0x41, 0x59, 0x41, 0x58, 0x59, 0x5A, 0x5E, 0x5F});  // pop them
}

void insertTag(const void* tag, Assembler& out) {
  for (unsigned to = 7; to > 0; --to) {
    out.code({0x0F, 0x28, static_cast<uint8_t>(0xC0U | to << 3U | (to - 1))});  // movaps to, to-1
  }
  out.loadScratch(tag);
  out.code({0x66, 0x49, 0x0F, 0x6E, 0xC3});  // movq xmm0, r11
}

}  // namespace

Stub writeStub(const Hook& hook, StubMemory& memory) {
  Assembler toFunction(memory.toFunction);
  Assembler toHandler(memory.toHandler);
  const bool gated = hook.kind == HookKind::kWrap && hook.gate != nullptr;
  const size_t site = siteOffset(hook.target);
  Assembler& first = gated || hook.kind == HookKind::kPrecede ? toFunction : toHandler;
  Stub stub{.site = hook.target.entry + site, .entry = first.here()};
  undoUpToSite(hook.target, site, first);
  if (gated) {
    toFunction.loadScratch(hook.gate);
    toFunction.code({0x41, 0x80, 0x3B, 0x00, 0x0F, 0x85});  // cmp byte [r11], 0; jne
    toFunction.displacementTo(reinterpret_cast<uintptr_t>(toHandler.here()));
  } else if (hook.kind == HookKind::kPrecede) {
    callPreservingArguments(hook.handler, toFunction);
  }
  stub.original = toFunction.here();
  stub.moved = movePrologue(hook.target, site, toFunction);

  if (hook.kind == HookKind::kWrap) insertTag(hook.tag, toHandler);
  if (hook.kind != HookKind::kPrecede) toHandler.jumpFar(hook.handler);
  return stub;
}

bool straddlesCacheLines(const uint8_t* site) {
  return reinterpret_cast<uintptr_t>(site) % kCacheLine + kJumpSize > kCacheLine;
}

void bar(uint8_t* site) {
  constexpr uint16_t kJumpToItself = 0xFEEB;
  // The fence has every core see it before any thread is looked at. A locked exchange would too,
  // but across two cache lines it can hang the thread, or have the kernel kill it.
  asm volatile("movw %1, (%0); mfence" : : "r"(site), "r"(kJumpToItself) : "memory");
}

void divert(uint8_t* site, const uint8_t* stub) {
  std::array<uint8_t, sizeof(uint64_t)> bytes{};
  std::memcpy(bytes.data(), site, bytes.size());
  const auto distance = static_cast<int32_t>(stub - (site + kJumpSize));
  bytes[0] = kJump;
  std::memcpy(&bytes[1], &distance, sizeof distance);
  // In assembly, so that it is one store at any alignment.
  asm volatile("movq %1, (%0)" : : "r"(site), "r"(std::bit_cast<uint64_t>(bytes)) : "memory");
}

bool startsWithJump(const uint8_t* function) {
  constexpr uint8_t kIndirectJump = 0xFF;
  constexpr uint8_t kBreakpoint = 0xCC;
  const uint8_t code = function[siteOffset({const_cast<uint8_t*>(function)})];
  return code == kJump || code == kIndirectJump || code == kBreakpoint;
}

uintptr_t stackPointer(const ucontext_t& context) {
  return static_cast<uintptr_t>(context.uc_mcontext.gregs[REG_RSP]);
}

intptr_t resultRegister(const ucontext_t& context) { return context.uc_mcontext.gregs[REG_RAX]; }
uintptr_t programCounter(const ucontext_t& context) {
  return static_cast<uintptr_t>(context.uc_mcontext.gregs[REG_RIP]);
}

void setProgramCounter(ucontext_t& context, uintptr_t address) {
  context.uc_mcontext.gregs[REG_RIP] = static_cast<greg_t>(address);
}

}  // namespace tracecup::patch::arch
