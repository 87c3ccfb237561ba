// The body of a chunk in format 3: one packet, which holds others in compressed form.
//
// A writer's chunks form series. The first of a series names the process and starts the tables of
// strings, and the others rely on those before them. So a chunk can be written every few
// milliseconds without repeating its kernels' names.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

struct libdeflate_compressor;
struct libdeflate_decompressor;

namespace tracecup::trace {

// The last bytes of a body.
struct Trailer {
  // A file that ends otherwise may have been cut short.
  static constexpr std::string_view kEnd = "tcup";

  // Tells the series that are open at one time apart. It is also the packets' sequence id.
  uint32_t writer = 0;
  // In its series, from 0.
  uint32_t place = 0;
  uint32_t isLast = 0;
  // Of the packets, unpacked.
  uint32_t size = 0;
};

struct Body {
  // Nothing if the bytes are not one.
  static std::optional<Body> parse(std::string_view bytes);

  std::string_view compressed;
  Trailer trailer;
};

class Packer {
 public:
  // Returns a body, and fills in the trailer's size.
  std::string pack(std::string_view packets, Trailer trailer);

 private:
  std::shared_ptr<libdeflate_compressor> compressor_;
};

class Unpacker {
 public:
  // The packets, which are valid until the next call. Nothing if they are damaged.
  std::optional<std::string_view> unpack(const Body& body);

 private:
  std::shared_ptr<libdeflate_decompressor> decompressor_;
  std::string packets_;
};

}  // namespace tracecup::trace
