#pragma once

#include <array>
#include <string>
#include <unordered_map>

#include "trace/chunk.h"
#include "trace/fields.h"
#include "trace/process.h"
#include "trace/tracks.h"

namespace protozero {
template <typename Buffer>
class basic_pbf_writer;
}

namespace tracecup::trace {

// Encodes one process's events in series of chunks. Each series can be read without the others.
class Writer {
 public:
  Writer(Process process, uint64_t run);

  void add(const Event& event);

  size_t size() const { return sealed_.size() + chunk_.size(); }
  // Returns everything added since the last call, as whole chunks, and ends the series.
  std::string take();
  // The same, but it frees nothing. Unless it ends the series, later chunks may rely on these.
  std::string takePart(bool endsSeries);
  // Call it if the chunks could not be stored. It drops what has not been taken, and later chunks
  // rely on nothing earlier.
  void startAfresh();

 private:
  using Message = protozero::basic_pbf_writer<std::string>;
  using Strings = std::unordered_map<std::string, uint64_t, TextHash, std::equal_to<>>;

  // Ids count from 1 in each table of each series.
  struct Interned {
    Strings names;
    Strings values;
    std::array<uint64_t, kCategoryCount> categories{};
    std::array<uint64_t, kNumberCount> numberKeys{};
    std::array<uint64_t, kFieldCount> textKeys{};
    uint64_t categoryCount = 0;
    uint64_t keyCount = 0;
  };

  template <typename Fill>
  void addPacket(Fill fill);
  void beginSeries();
  void seal(bool endsSeries);
  uint64_t uuidOf(const Track& track) const;
  void describe(Track& track);
  uint64_t define(uint32_t table, uint64_t iid, std::string_view text);
  uint64_t intern(uint32_t table, Strings& known, std::string_view text);
  void addWithArguments(const Event& event, const Track& track, EventType type);

  Process process_;
  uint64_t run_;
  // Of the chunk that is being filled.
  Trailer trailer_;
  // Of the series' earlier chunks, unpacked.
  size_t seriesSize_ = 0;
  Packer packer_;
  Tracks tracks_;
  Interned interned_;
  std::string chunk_;
  std::string sealed_;
};

// The first chunk of a file.
std::string traceHeader(uint64_t run, uint64_t began);

}  // namespace tracecup::trace
