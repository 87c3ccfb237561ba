#include "trace/format.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

#include <bit>
#include <cstring>
#include <ctime>

namespace tracecup::trace {
namespace {

static_assert(std::endian::native == std::endian::little);
static_assert(Frame::kStart.size() + sizeof(Frame) == Frame::kSize);

uint64_t checksumOf(const Frame& frame, std::string_view chunk) {
  return XXH64(chunk.data(), chunk.size(), frame.run + frame.version);
}

}  // namespace

std::string Frame::around(std::string_view chunk, uint64_t run, uint32_t version) {
  Frame frame{.version = version, .size = static_cast<uint32_t>(chunk.size()), .run = run};
  frame.checksum = checksumOf(frame, chunk);
  return std::string(kStart)
      .append(reinterpret_cast<const char*>(&frame), sizeof frame)
      .append(chunk);
}

std::optional<Frame> Frame::parse(std::string_view bytes) {
  if (bytes.size() < kSize || !bytes.starts_with(kStart)) return std::nullopt;
  Frame frame;
  std::memcpy(&frame, bytes.data() + kStart.size(), sizeof frame);
  return frame;
}

bool Frame::matches(std::string_view chunk) const {
  return chunk.size() == size && checksumOf(*this, chunk) == checksum;
}

size_t TextHash::operator()(std::string_view text) const {
  return XXH64(text.data(), text.size(), 0);
}

uint64_t now() {
  timespec time{};
  clock_gettime(CLOCK_REALTIME, &time);
  return static_cast<uint64_t>(time.tv_sec) * 1'000'000'000 + static_cast<uint64_t>(time.tv_nsec);
}

}  // namespace tracecup::trace
