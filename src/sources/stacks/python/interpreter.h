// What is known of the CPython in this process. Nothing here runs Python code or takes the GIL.
#pragma once

#include <cstddef>
#include <cstdint>

namespace tracecup::stacks::python {

using Address = uintptr_t;

// Offsets into the structs that CPython keeps to itself. They are fixed within a minor version.
struct Layout {
  static constexpr size_t kNone = SIZE_MAX;

  int minor;
  // In a thread's state.
  size_t threadId;
  size_t topFrame;
  // In 3.11 and 3.12 that leads to a struct on the C stack, which has the frame here.
  size_t frameInCFrame;
  // In a frame.
  size_t caller;
  size_t code;
  size_t instruction;
  size_t owner;
  // Where the characters of a string begin.
  size_t asciiText;
  size_t otherText;

  // From 3.11 on a frame has the address of its instruction. Before, it had an index.
  bool hasInstructionAddress() const { return minor >= 11; }
};

struct Interpreter : Layout {
  Address codeType;
  // In a code object. Its type tells these.
  size_t file;
  size_t function;
  size_t firstLine;
  size_t lineTable;
  size_t instructions;

  void* (*stateOfThisThread)();
  int (*isFinalizing)();
};

// Looks once, and takes the loader's lock to do so. Returns why an interpreter that is there cannot
// be read, or null.
const char* findInterpreter();
// Null until one has been found that is understood.
const Interpreter* interpreter();

// Has addresses forgotten when this code object is freed.
void watchCode(Address code);

}  // namespace tracecup::stacks::python
