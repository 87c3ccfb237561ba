#pragma once

#include <memory>
#include <unordered_map>

#include "trace/chunk.h"
#include "trace/decoder.h"

namespace tracecup::trace {

inline constexpr const char* kCutShort = "it ends in the middle of a packet";

// Turns the chunks of any number of writers, in any format, into events.
class ChunkDecoder {
 public:
  // Takes what follows a frame. It must stay valid while next() is called. Throws ReadError.
  void begin(uint32_t version, std::string_view bytes);
  // Null at the chunk's end. The event is valid until the next call. After a ReadError, the rest of
  // the chunk and of its series is lost.
  Event* next();

  // Until next() has returned null.
  bool beginsSeries() const { return !trailer_ || trailer_->place == 0; }
  // How many of the stored chunk's bytes have not been decoded.
  size_t bytesLeft() const { return bytesLeft_; }
  const PacketDecoder& packets() const { return decoder_; }

 private:
  struct OpenSeries {
    std::unique_ptr<PacketDecoder::Series> series;
    uint32_t nextPlace = 0;
  };

  void continueSeries(const Trailer& trailer);

  PacketDecoder decoder_;
  Unpacker unpacker_;
  std::string_view rest_;
  size_t bytesLeft_ = 0;
  // Of the current chunk, unless it is of format 2.
  std::optional<Trailer> trailer_;
  // By writer.
  std::unordered_map<uint32_t, OpenSeries> open_;
};

}  // namespace tracecup::trace
