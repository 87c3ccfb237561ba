#include "client/buffer_writer.h"

#include <cupti.h>

#include <cstring>

namespace tracecup::client {

BufferWriter::BufferWriter(uint8_t* start, size_t size, size_t maxRecords)
    : start_(start), size_(size), maxRecords_(maxRecords), used_(leadingPadding(start)) {}

bool BufferWriter::fits(size_t bytes, size_t records) const {
  return start_ != nullptr && used_ + bytes <= size_ &&
         (maxRecords_ == 0 || records_ + records <= maxRecords_);
}

void BufferWriter::append(std::span<const std::byte> bytes, size_t records) {
  std::memcpy(start_ + used_, bytes.data(), bytes.size());
  used_ += bytes.size();
  records_ += records;
}

size_t BufferWriter::leadingPadding(const uint8_t* start) {
  return -reinterpret_cast<uintptr_t>(start) % ACTIVITY_RECORD_ALIGNMENT;
}

}  // namespace tracecup::client
