#include "sources/stacks/python/reader.h"

#include <utf8.h>

#include <algorithm>
#include <ranges>
#include <string>

#include "base/interned.h"
#include "sources/stacks/python/line_table.h"

namespace tracecup::stacks::python {
namespace {

// A deeper stack loses its outer frames.
constexpr size_t kMostFrames = 1024;
constexpr size_t kLongestName = 4096;
constexpr size_t kLongestLineTable = size_t{1} << 24U;

// In every version.
constexpr size_t kTypeOfObject = 8;
constexpr size_t kLength = 16;
constexpr size_t kStateOfString = 32;
constexpr size_t kBytes = 32;
// A frame with this owner, or a later one, only marks where C code entered the interpreter.
constexpr uint8_t kOwnedByC = 3;
// From 3.14 a reference has flags in these bits.
constexpr Address kTag = 3;

// At shutdown the main thread frees the states of daemon threads, though not their frames. It says
// so first, so what was read before it did was whole.
template <typename Memory>
Address topFrameOf(const Interpreter& python, Memory& memory, Address state) {
  if (python.isFinalizing() != 0) return 0;
  Address frame = load(memory, state + python.topFrame);
  if (python.isFinalizing() != 0) return 0;
  if (python.frameInCFrame == Layout::kNone || frame == 0) return frame;
  frame = load(memory, frame + python.frameInCFrame);
  return python.isFinalizing() != 0 ? 0 : frame;
}

template <typename Memory>
Position positionOf(const Interpreter& python, Memory& memory, Address frame) {
  return {load(memory, frame + python.code) & ~kTag,
          python.hasInstructionAddress() ? load(memory, frame + python.instruction)
                                         : load<uint32_t>(memory, frame + python.instruction)};
}

template <typename Memory>
std::vector<Position> positionsFrom(const Interpreter& python, Memory& memory, Address frame) {
  std::vector<Position> positions;
  for (size_t depth = 0; frame != 0 && depth < kMostFrames; ++depth) {
    if (python.owner == Layout::kNone || load<uint8_t>(memory, frame + python.owner) < kOwnedByC)
      positions.push_back(positionOf(python, memory, frame));
    frame = load(memory, frame + python.caller);
  }
  return positions;
}

template <typename Memory>
const char* textOf(const Interpreter& python, Memory& memory, Address string) {
  const auto state = load<uint8_t>(memory, string + kStateOfString);
  const unsigned width = state >> 2U & 7U;
  const bool isCompact = (state & 32U) != 0;
  if (!isCompact || !std::has_single_bit(width)) return "?";
  const Address first = string + ((state & 64U) != 0 ? python.asciiText : python.otherText);
  const size_t length = std::min(load<size_t>(memory, string + kLength), kLongestName);
  std::string text;
  for (size_t at = 0; at < length; ++at) {
    uint32_t character = 0;
    memory.read(first + at * width, &character, width);
    // Python keeps the bytes of a path that is not UTF-8 in these.
    if (character >= 0xDC80 && character <= 0xDCFF) {
      text += static_cast<char>(character);
    } else {
      utf8::unchecked::append(character, std::back_inserter(text));
    }
  }
  return internName(NameKind::kSymbol, text);
}

template <typename Memory>
TracecupFrame frameAt(const Interpreter& python, Memory& memory, const Position& position) {
  const Address code = position.code;
  if (code == 0 || load(memory, code + kTypeOfObject) != python.codeType) return {};
  watchCode(code);
  const Address bytes = load(memory, code + python.lineTable);
  const auto size = load<size_t>(memory, bytes + kLength);
  std::string table(size <= kLongestLineTable ? size : 0, '\0');
  memory.read(bytes + kBytes, table.data(), table.size());
  const uint64_t offset = python.hasInstructionAddress()
                              ? position.instruction - (code + python.instructions)
                              : 2 * position.instruction;
  const auto line = lineAt(python.minor, table, load<int>(memory, code + python.firstLine), offset);
  if (!line || *line <= 0) return {};
  return {.kind = TRACECUP_FRAME_PYTHON,
          .function = textOf(python, memory, load(memory, code + python.function)),
          .file = textOf(python, memory, load(memory, code + python.file)),
          .place = static_cast<uint64_t>(*line)};
}

}  // namespace

template <typename Memory>
StackId Reader::name(Memory& memory, const std::vector<Position>& positions, StackId base) {
  for (const Position& position : positions | std::views::reverse) {
    const uint64_t key = mix(mix(0, position.code), position.instruction);
    const TracecupFrame* known = frames_.find(key);
    TracecupFrame frame =
        known != nullptr ? *known : frames_.add(key, frameAt(*interpreter(), memory, position));
    if (frame.function == nullptr) continue;
    frame.caller = base;
    base = push(frame);
    if (base == 0) break;
  }
  return base;
}

StackId OwnReader::read(const Interpreter& python, Address state, StackId base) {
  OwnMemory memory;
  const Address top = topFrameOf(python, memory, state);
  if (top == 0) return base;
  uint64_t key = base;
  size_t depth = 0;
  for (Address frame = top; frame != 0 && depth++ < kMostFrames;
       frame = load(memory, frame + python.caller)) {
    const auto [code, instruction] = positionOf(python, memory, frame);
    // An address tells the code too.
    key = mix(python.hasInstructionAddress() ? key : mix(key, code), instruction);
  }
  if (const StackId* known = stacks_.find(key)) return *known;
  return stacks_.add(key, name(memory, positionsFrom(python, memory, top), base));
}

StackId RemoteReader::read(const Interpreter& python, Address state, pthread_t thread) {
  const auto readOnce = [&] {
    memory_.refresh();
    const bool isOwn = load<pthread_t>(memory_, state + python.threadId) == thread;
    return positionsFrom(python, memory_, isOwn ? topFrameOf(python, memory_, state) : 0);
  };
  const std::vector<Position> first = readOnce();
  std::vector<Position> second = readOnce();
  auto [earlier, differing] =
      std::mismatch(first.rbegin(), first.rend(), second.rbegin(), second.rend());
  // That frame has only moved on, so it was at either place.
  if (earlier != first.rend() && differing != second.rend() && earlier->code == differing->code)
    ++differing;
  second.erase(second.begin(), differing.base());
  return name(memory_, second, 0);
}

}  // namespace tracecup::stacks::python
