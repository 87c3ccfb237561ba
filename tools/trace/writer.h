#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <set>
#include <string>

#include "trace/event.h"

namespace protozero {
template <typename Buffer>
class basic_pbf_writer;
}

namespace tracecup::trace {

// Encodes one process's events in chunks. Each chunk is appended to the file in a single write, so
// several processes can share a file, and one that is killed leaves only whole chunks.
class Writer {
 public:
  using Track = uint64_t;

  Writer();

  Track processTrack();
  Track threadTrack(uint32_t threadId);
  Track streamTrack(uint32_t deviceId, uint32_t streamId);

  // Perfetto draws an arrow between events that have the same non-zero `correlationId`.
  void add(Track track, const Event& event, uint32_t correlationId = 0);

  // Throws std::system_error. The chunk is gone either way.
  void appendChunkTo(const std::string& path);

  // Replaces the file with an empty trace. Throws std::system_error.
  static void beginTrace(const std::string& path);

 private:
  using Message = protozero::basic_pbf_writer<std::string>;

  template <typename Fill>
  void addPacket(Fill fill);
  template <typename Describe>
  Track describeOnce(uint64_t kind, uint64_t id, Describe describe);
  uint64_t intern(uint32_t table, std::string_view text);
  void writeChunk(const std::string& path, int flags);

  uint32_t processId_;
  std::string chunk_;
  std::set<Track> described_;
  // By InternedData's field number. Every chunk starts afresh.
  std::array<std::map<std::string, uint64_t, std::less<>>, 4> interned_;
};

// The wall clock, in nanoseconds.
uint64_t now();

}  // namespace tracecup::trace
