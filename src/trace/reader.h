#pragma once

#include <cstdio>
#include <string>
#include <vector>

#include "trace/chunk_decoder.h"
#include "trace/format.h"

namespace tracecup::trace {

// Something in a file that could not be read. It becomes a diagnostic.
struct ReadProblem {
  DiagnosticLevel level;
  std::string_view id;
  std::string message;
  uint64_t count = 1;
};

// Reads one file in constant memory. After damage it goes on at the next series.
class Reader {
 public:
  // The name is for messages. The file may be a pipe.
  Reader(std::FILE* file, std::string name) : file_(file), name_(std::move(name)) {}

  // Null at the end. The event is valid until the next call. Throws ReadError if the file cannot be
  // read, is no trace, or is of a later version.
  Event* next();

  const PacketDecoder& decoder() const { return decoder_.packets(); }
  uint64_t bytesRead() const { return offset_; }
  // The damage, and what was skipped as unknown. Complete once next() has returned null.
  std::vector<ReadProblem> problems() const;

 private:
  std::string_view peek(size_t size);
  void consume(size_t size);
  bool nextChunk();
  void takeChunk(const Frame& frame);
  void skipCutEnd(size_t size);
  void skipDamage(std::string_view cause);
  void noteDamage(std::string_view cause, uint64_t offset, uint64_t size);
  void noteUndecoded(const ReadError& error);

  std::FILE* file_;
  std::string name_;
  std::string buffer_;
  size_t position_ = 0;
  uint64_t offset_ = 0;

  // It may point into the buffer.
  ChunkDecoder decoder_;
  bool hasEvents_ = false;
  // Processes have appended to it. An export is written whole.
  bool isOfRun_ = false;
  bool endsInWrite_ = false;

  std::string firstDamage_;
  uint64_t skippedBytes_ = 0;
};

}  // namespace tracecup::trace
