// The x86-64 relocator. It either refuses a function, or writes a stub that means what the
// function's first instructions did.
#include <capstone/capstone.h>

#include <algorithm>
#include <array>
#include <string>

#include "fuzz.h"
#include "patch/arch.h"

using namespace tracecup::patch;
using fuzz::require;

namespace {

constexpr size_t kJumpBytes = 5;

// An instruction, in a form that does not depend on where it is.
struct Meaning {
  bool operator==(const Meaning&) const = default;

  unsigned id = 0;
  std::vector<int64_t> operands;
};

int64_t valueOf(const cs_x86_op& operand, uint64_t end) {
  if (operand.type == X86_OP_REG) return operand.reg;
  if (operand.type == X86_OP_IMM) return operand.imm;
  const bool isRelative = operand.mem.base == X86_REG_RIP || operand.mem.base == X86_REG_EIP;
  return operand.mem.disp + (isRelative ? static_cast<int64_t>(end) : operand.mem.base);
}

// Decodes one instruction, and steps over it.
Meaning take(const uint8_t*& code) {
  static const csh kDecoder = [] {
    csh decoder = 0;
    cs_open(CS_ARCH_X86, CS_MODE_64, &decoder);
    cs_option(decoder, CS_OPT_DETAIL, CS_OPT_ON);
    return decoder;
  }();
  static cs_insn* const kInstruction = cs_malloc(kDecoder);
  size_t available = 15;
  auto address = reinterpret_cast<uint64_t>(code);
  require(cs_disasm_iter(kDecoder, &code, &available, &address, kInstruction),
          "what was moved is code");
  Meaning meaning{kInstruction->id, {}};
  const cs_x86& x86 = kInstruction->detail->x86;
  for (const cs_x86_op& operand : std::span(x86.operands, x86.op_count))
    meaning.operands.push_back(valueOf(operand, address));
  return meaning;
}

int64_t addressOf(const uint8_t* code) { return reinterpret_cast<int64_t>(code); }

void compare(const uint8_t* entry, const arch::Stub& stub) {
  const uint8_t* original = entry;
  const uint8_t* moved = stub.original;
  const uint8_t* undoing = stub.entry;
  for (const uint8_t* before = stub.site; before != entry;) {
    const uint8_t* code = --before;
    const Meaning done = take(code);
    require(code == before + 1, "only instructions of one byte come before the jump");
    require(done.id == X86_INS_NOP ||
                (done.id == X86_INS_PUSH && take(undoing) == Meaning{X86_INS_POP, done.operands}),
            "the stub undoes them");
  }
  for (size_t index = 0; original < stub.site + kJumpBytes;) {
    require(original != stub.site + 1, "the barrier fits in one instruction");
    if (original > stub.site) {
      const auto [from, to] = stub.moved.at(index++);
      require(
          from == reinterpret_cast<uintptr_t>(original) && to == reinterpret_cast<uintptr_t>(moved),
          "a parked thread resumes at the same instruction");
    }
    Meaning expected = take(original);
    if (expected.id == X86_INS_CALL) {
      require(take(moved).operands == std::vector<int64_t>{X86_REG_R11, addressOf(original)} &&
                  take(moved) == Meaning{X86_INS_PUSH, {X86_REG_R11}},
              "a call returns into the function");
      expected.id = X86_INS_JMP;
    }
    require(take(moved) == expected, "a moved instruction means the same");
  }
  require(take(moved) == Meaning{X86_INS_JMP, {addressOf(original)}},
          "the stub goes on in the function");
}

}  // namespace

int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  constexpr size_t kLongestFunction = 64;
  // Static, so that they are within reach of each other.
  static std::array<uint8_t, 2 * kLongestFunction> function;
  static std::array<uint8_t, 1024> memory;
  if (size == 0 || size > kLongestFunction) return 0;
  require(2 * arch::kStubSize <= memory.size(), "the two parts of a stub lie apart");
  function = {};
  std::copy_n(data, size, function.begin());

  static const std::atomic<bool> kGate = false;
  // The driver's private entry points have no known size.
  for (const size_t knownSize : {size, size_t{0}}) {
    try {
      const Hook hook{.target = {function.data(), knownSize}, .gate = &kGate};
      arch::StubMemory free{std::span(memory).first(arch::kStubSize),
                            std::span(memory).last(arch::kStubSize)};
      compare(function.data(), arch::writeStub(hook, free));
    } catch (const arch::Unrelocatable&) {
    }
  }
  require(std::equal(data, data + size, function.begin()), "the function is left untouched");
  return 0;
}
