#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

namespace tracecup::client {

// A buffer that a client has lent us. Records lie back to back from its first aligned byte.
class BufferWriter {
 public:
  BufferWriter() = default;
  BufferWriter(uint8_t* start, size_t size, size_t maxRecords);

  explicit operator bool() const { return start_ != nullptr; }
  uint8_t* start() const { return start_; }
  size_t size() const { return size_; }
  size_t validSize() const { return records_ == 0 ? 0 : used_; }
  bool isEmpty() const { return records_ == 0; }

  bool fits(size_t bytes, size_t records) const;
  void append(std::span<const std::byte> bytes, size_t records = 1);

  // How many bytes precede the first record in a buffer that starts at `start`.
  static size_t leadingPadding(const uint8_t* start);

 private:
  uint8_t* start_ = nullptr;
  size_t size_ = 0;
  size_t maxRecords_ = 0;
  size_t used_ = 0;
  size_t records_ = 0;
};

}  // namespace tracecup::client
