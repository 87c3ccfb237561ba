#include "trace/chunk.h"

#include <libdeflate.h>

#include <cstring>
#include <protozero/pbf_reader.hpp>
#include <protozero/pbf_writer.hpp>

#include "trace/format.h"

namespace tracecup::trace {
namespace {

// Higher levels take twice the time of the traced process, and save a few percent.
constexpr int kCompressionLevel = 2;
// Deflate can do no better.
constexpr uint64_t kHighestRatio = 1032;

template <typename T>
std::shared_ptr<T> owned(T* made, void (*release)(T*)) {
  if (made == nullptr) throw std::bad_alloc();
  return {made, release};
}

}  // namespace

std::optional<Body> Body::parse(std::string_view bytes) try {
  constexpr auto kNested = protozero::pbf_wire_type::length_delimited;
  protozero::pbf_reader file(bytes.data(), bytes.size());
  if (!file.next(field::kPacket, kNested)) return std::nullopt;
  protozero::pbf_reader packet = file.get_message();
  if (!packet.next(field::kCompressedPackets, kNested)) return std::nullopt;
  const protozero::data_view compressed = packet.get_view();
  if (!packet.next(field::kTrailer, kNested)) return std::nullopt;
  const protozero::data_view trailer = packet.get_view();
  if (trailer.size() < sizeof(Trailer)) return std::nullopt;
  Body body{{compressed.data(), compressed.size()}};
  std::memcpy(&body.trailer, trailer.data(), sizeof(Trailer));
  return body;
} catch (const protozero::exception&) {
  return std::nullopt;
}

std::string Packer::pack(std::string_view packets, Trailer trailer) {
  if (!compressor_)
    compressor_ = owned(libdeflate_alloc_compressor(kCompressionLevel), libdeflate_free_compressor);
  std::string compressed(libdeflate_zlib_compress_bound(compressor_.get(), packets.size()), '\0');
  compressed.resize(libdeflate_zlib_compress(compressor_.get(), packets.data(), packets.size(),
                                             compressed.data(), compressed.size()));
  trailer.size = static_cast<uint32_t>(packets.size());

  std::string packet;
  protozero::pbf_writer fields(packet);
  fields.add_bytes(field::kCompressedPackets, compressed);
  fields.add_bytes(
      field::kTrailer,
      std::string(reinterpret_cast<const char*>(&trailer), sizeof trailer).append(Trailer::kEnd));
  std::string body;
  protozero::pbf_writer(body).add_bytes(field::kPacket, packet);
  return body;
}

std::optional<std::string_view> Unpacker::unpack(const Body& body) {
  const size_t size = body.trailer.size;
  if (size > kLargestChunk || size > body.compressed.size() * kHighestRatio) return std::nullopt;
  if (!decompressor_)
    decompressor_ = owned(libdeflate_alloc_decompressor(), libdeflate_free_decompressor);
  if (packets_.size() < size) packets_.resize(size);
  if (libdeflate_zlib_decompress(decompressor_.get(), body.compressed.data(),
                                 body.compressed.size(), packets_.data(), size,
                                 nullptr) != LIBDEFLATE_SUCCESS)
    return std::nullopt;
  return std::string_view(packets_.data(), size);
}

}  // namespace tracecup::trace
