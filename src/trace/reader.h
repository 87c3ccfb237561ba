#pragma once

#include <cstdio>
#include <string>

#include "trace/decoder.h"
#include "trace/format.h"

namespace tracecup::trace {

// Reads one file of any version, in constant memory, and goes on after damage where it can.
class Reader {
 public:
  // The name is for messages. The file may be a pipe.
  Reader(std::FILE* file, std::string name) : file_(file), name_(std::move(name)) {}

  // Null at the end. The event is valid until the next call. Throws ReadError if the file cannot be
  // read, is no trace, or is of a later version.
  Event* next();

  const Decoder& decoder() const { return decoder_; }
  uint64_t bytesRead() const { return offset_; }
  // Where the file is damaged and what that cost, or "" if it is whole. Ask at the end.
  std::string damage() const;

 private:
  std::string_view peek(size_t size);
  void consume(size_t size);
  bool nextUnit();
  void takeChunk(const Frame& frame);
  void takeBarePacket();
  void skipDamage(std::string_view cause);
  void noteDamage(std::string_view cause, uint64_t offset, uint64_t size);
  Event* nextInUnit();

  std::FILE* file_;
  std::string name_;
  std::string buffer_;
  size_t position_ = 0;
  uint64_t offset_ = 0;

  Decoder decoder_;
  // What is left of the chunk or packet in hand. It points into the buffer.
  std::string_view unit_;
  // Format 1 has no frames, so its packets are taken on trust up to the first damage.
  bool trustsBarePackets_ = true;
  bool hasEvents_ = false;

  std::string firstDamage_;
  uint64_t skippedBytes_ = 0;
};

}  // namespace tracecup::trace
