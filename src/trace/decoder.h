#pragma once

#include <deque>
#include <stdexcept>
#include <vector>

#include "trace/event.h"

namespace protozero {
class pbf_reader;
}

namespace tracecup::trace {

class ReadError : public std::runtime_error {
  using std::runtime_error::runtime_error;
};

// Turns the packets of any version of the format into events.
class Decoder {
 public:
  // The event that this packet completes, if any, valid until the next call. Throws ReadError.
  Event* add(std::string_view packet);

  // The process that wrote the current chunk. Format 1 has only its pid, and at first its name.
  const Process& process() const { return process_; }
  // Counts the chunks, so that a caller knows when to look at the process again.
  uint64_t chunk() const { return chunk_; }

 private:
  // An index of kNumberNames or kTextNames. A key of neither has the size of each.
  struct Key {
    size_t number;
    size_t text;
  };

  void beginChunk(uint32_t sequence);
  void readOrigin(protozero::pbf_reader origin);
  void readDescriptor(protozero::pbf_reader descriptor);
  void readInterned(protozero::pbf_reader data);
  Event* readEvent(protozero::pbf_reader message, uint64_t timestamp);
  void readArgument(protozero::pbf_reader message);

  Process process_;
  uint64_t chunk_ = 0;
  std::vector<size_t> categories_;
  std::vector<Key> keys_;
  // Deques, because the event points into them.
  std::deque<std::string> names_;
  std::deque<std::string> values_;
  std::array<std::string, kTextNames.size()> inlineValues_;
  Event event_;
  bool awaitsEnd_ = false;
};

}  // namespace tracecup::trace
