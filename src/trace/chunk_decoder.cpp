#include "trace/chunk_decoder.h"

#include <utility>

#include "trace/format.h"

namespace tracecup::trace {
namespace {

constexpr size_t kLongestPacketStart = 6;

struct PacketSize {
  size_t start = 0;
  size_t body = 0;
};

// Measures the packet that the bytes start with. Throws ReadError.
PacketSize measurePacket(std::string_view bytes) {
  if (!bytes.starts_with('\n')) throw ReadError("a packet is expected");
  size_t body = 0;
  for (size_t at = 1; at < kLongestPacketStart && body <= kLargestChunk; ++at) {
    if (at == bytes.size()) throw ReadError(kCutShort);
    const auto byte = static_cast<uint8_t>(bytes[at]);
    body |= size_t{byte & 0x7FU} << 7 * (at - 1);
    if (byte < 0x80 && body <= kLargestChunk) return {at + 1, body};
  }
  throw ReadError("a packet's length is wrong");
}

}  // namespace

void ChunkDecoder::begin(uint32_t version, std::string_view bytes) {
  rest_ = {};
  bytesLeft_ = bytes.size();
  trailer_.reset();
  if (version == kUncompressedFormat) {
    rest_ = bytes;
    return;
  }
  const std::optional<Body> body = Body::parse(bytes);
  const std::optional<std::string_view> packets = body ? unpacker_.unpack(*body) : std::nullopt;
  if (!packets) throw ReadError("a chunk cannot be unpacked");
  continueSeries(body->trailer);
  rest_ = *packets;
  trailer_ = body->trailer;
}

void ChunkDecoder::continueSeries(const Trailer& trailer) {
  const auto found = open_.extract(trailer.writer);
  if (trailer.place == 0) return;
  if (!found || found.mapped().nextPlace != trailer.place)
    throw ReadError("a chunk relies on one that is missing");
  decoder_.resume(std::move(found.mapped().series));
}

Event* ChunkDecoder::next() try {
  while (!rest_.empty()) {
    if (!trailer_) bytesLeft_ = rest_.size();
    const PacketSize size = measurePacket(rest_);
    if (size.start + size.body > rest_.size()) throw ReadError(kCutShort);
    Event* event = decoder_.add(rest_.substr(size.start, size.body));
    rest_.remove_prefix(size.start + size.body);
    if (event != nullptr) return event;
  }
  const std::optional<Trailer> done = std::exchange(trailer_, std::nullopt);
  if (done && done->isLast == 0) open_[done->writer] = {decoder_.suspend(), done->place + 1};
  return nullptr;
} catch (const ReadError&) {
  rest_ = {};
  trailer_.reset();
  throw;
}

}  // namespace tracecup::trace
