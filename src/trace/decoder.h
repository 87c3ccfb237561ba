#pragma once

#include <deque>
#include <memory>
#include <set>
#include <stdexcept>
#include <string>
#include <utility>
#include <vector>

#include "trace/fields.h"
#include "trace/process.h"

namespace protozero {
class pbf_reader;
}

namespace tracecup::trace {

class ReadError : public std::runtime_error {
  using std::runtime_error::runtime_error;
};

// Counts what a later version of tracecup wrote, and this one skips.
struct UnknownItems {
  void add(const std::string& name) {
    constexpr size_t kMostNames = 8;
    ++count;
    if (names.size() < kMostNames) names.insert(name);
  }

  uint64_t count = 0;
  // The first few, for a message.
  std::set<std::string> names;
};

// Turns the packets of a trace into events.
class PacketDecoder {
 public:
  // The entries of a series' tables. An unknown one has only its name.
  struct InternedCategory {
    std::string name;
    std::optional<Category> category;
  };
  struct InternedKey {
    std::string name;
    std::optional<Number> number;
    std::optional<Field> field;
  };
  struct InternedValue {
    std::string text;
    // Parsed once, because every kernel has two.
    std::optional<Dimensions> dimensions;
  };

  struct Series {
    Process process;
    std::vector<InternedCategory> categories;
    std::vector<InternedKey> keys;
    // Deques, because the event points into them.
    std::deque<std::string> names;
    std::deque<InternedValue> values;
  };

  // The event that this packet completes, if any, valid until the next call. Throws ReadError.
  Event* add(std::string_view packet);

  // The process that wrote the current chunk.
  const Process& process() const { return series_->process; }
  // Counts the chunks, so that a caller knows when to look at the process again.
  uint64_t chunk() const { return chunk_; }

  // For a series that goes on after other writers' chunks.
  std::unique_ptr<Series> suspend() { return std::exchange(series_, std::make_unique<Series>()); }
  void resume(std::unique_ptr<Series> series);

  // Named by their categories.
  const UnknownItems& unknownEvents() const { return unknownEvents_; }
  const UnknownItems& unknownFields() const { return unknownFields_; }

 private:
  void beginSeries(uint32_t sequence);
  void readOrigin(protozero::pbf_reader origin);
  void readInterned(protozero::pbf_reader data);
  Event* readEvent(protozero::pbf_reader message, uint64_t timestamp);
  void skipUnknownEvent(const InternedCategory* category, uint64_t type);
  const InternedCategory* readContents(protozero::pbf_reader message);
  void readArgument(protozero::pbf_reader message);
  bool setField(Field field, const InternedValue& value);

  std::unique_ptr<Series> series_ = std::make_unique<Series>();
  uint64_t chunk_ = 0;

  Event event_;
  // The event is a slice, whose end is in the next packet.
  bool awaitsEnd_ = false;
  // The slices of unknown categories that have begun in this chunk, and not ended.
  uint64_t openUnknownSlices_ = 0;
  UnknownItems unknownEvents_;
  UnknownItems unknownFields_;
};

}  // namespace tracecup::trace
