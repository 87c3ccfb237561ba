#include "trace/reader.h"

#include <cerrno>
#include <system_error>

#include "trace/diagnostics.h"

namespace tracecup::trace {
namespace {

constexpr size_t kReadSize = 64U << 10U;

std::string listOf(const UnknownItems& items) {
  std::string list;
  for (const std::string& name : items.names) list.append(list.empty() ? "" : ", ").append(name);
  return list;
}

}  // namespace

// Returns the next `size` bytes without consuming them, or fewer at the end of the file.
std::string_view Reader::peek(size_t size) {
  if (buffer_.size() - position_ < size && std::feof(file_) == 0) {
    buffer_.erase(0, position_);
    position_ = 0;
    // In steps, so that a damaged length takes no more memory than the file has bytes.
    while (buffer_.size() < size && std::feof(file_) == 0) {
      const size_t had = buffer_.size();
      buffer_.resize(had + kReadSize);
      buffer_.resize(had + std::fread(&buffer_[had], 1, kReadSize, file_));
      if (std::ferror(file_) != 0) {
        throw ReadError("cannot read " + name_ + ": " + std::generic_category().message(errno));
      }
    }
  }
  return std::string_view(buffer_).substr(position_, size);
}

void Reader::consume(size_t size) {
  position_ += size;
  offset_ += size;
}

void Reader::noteDamage(std::string_view cause, uint64_t offset, uint64_t size) {
  if (firstDamage_.empty())
    firstDamage_ = "at byte " + std::to_string(offset) + " (" + std::string(cause) + ")";
  skippedBytes_ += size;
}

void Reader::noteUndecoded(const ReadError& error) {
  noteDamage(error.what(), offset_ - decoder_.bytesLeft(), decoder_.bytesLeft());
}

std::vector<ReadProblem> Reader::problems() const {
  std::vector<ReadProblem> problems;
  if (!firstDamage_.empty()) {
    problems.push_back({DiagnosticLevel::kError, diagnostic_id::kTraceDamaged,
                        name_ + " is damaged " + firstDamage_ + ", so " +
                            std::to_string(skippedBytes_) + " of its " + std::to_string(offset_) +
                            " bytes were skipped; the rest was read"});
  }
  if (endsInWrite_) {
    problems.push_back({DiagnosticLevel::kWarning, diagnostic_id::kWriteUnfinished,
                        name_ + " ends in the middle of a write: a process was killed or is still "
                                "writing, or this is an incomplete copy"});
  }
  const auto addUnknown = [&](const UnknownItems& items, std::string_view id, const char* what) {
    if (items.count == 0) return;
    problems.push_back({DiagnosticLevel::kWarning, id,
                        name_ + " has " + what + " that need a later version of tracecup (" +
                            listOf(items) + "), so they were skipped",
                        items.count});
  };
  addUnknown(decoder().unknownEvents(), diagnostic_id::kUnknownEvents, "events");
  addUnknown(decoder().unknownFields(), diagnostic_id::kUnknownFields, "fields");
  return problems;
}

// Skips to the next frame, or to the end of the file.
void Reader::skipDamage(std::string_view cause) {
  const uint64_t from = offset_;
  consume(1);
  for (;;) {
    const std::string_view ahead = peek(kReadSize);
    const size_t found = ahead.find(Frame::kStart);
    if (found != ahead.npos || ahead.size() < kReadSize) {
      consume(std::min(found, ahead.size()));
      return noteDamage(cause, from, offset_ - from);
    }
    consume(kReadSize - Frame::kStart.size());
  }
}

// A file grows by a page at a time. So that is where it ends while a chunk is being appended, or if
// the writer was killed then.
void Reader::skipCutEnd(size_t size) {
  constexpr size_t kSmallestPage = 4096;
  if (!isOfRun_ || (offset_ + size) % kSmallestPage != 0) return skipDamage(kCutShort);
  consume(size);
  endsInWrite_ = true;
}

void Reader::takeChunk(const Frame& frame) {
  if (frame.size > kLargestChunk) return skipDamage("a chunk's length is wrong");
  const std::string_view chunk = peek(Frame::kSize + frame.size).substr(Frame::kSize);
  const bool isCut = chunk.size() < frame.size && chunk.find(Frame::kStart) == chunk.npos &&
                     frame.version <= kFormatVersion;
  if (isCut && frame.version != kUncompressedFormat) return skipCutEnd(Frame::kSize + chunk.size());
  // A chunk that was cut short cannot match the checksum, but its plain packets are still read.
  if (!isCut && !frame.matches(chunk)) return skipDamage("a chunk does not match its checksum");
  if (frame.version > kFormatVersion) {
    throw ReadError("cannot read " + name_ + ": it is of format " + std::to_string(frame.version) +
                    ", which needs a later version of tracecup");
  }
  isOfRun_ = frame.run != 0 && frame.version != kUncompressedFormat;
  if (isCut) noteDamage(kCutShort, offset_ + Frame::kSize + chunk.size(), 0);
  consume(Frame::kSize + chunk.size());
  try {
    decoder_.begin(frame.version, chunk);
  } catch (const ReadError& error) {
    noteUndecoded(error);
  }
}

// Takes a chunk or skips damage. Returns false at the end of the file.
bool Reader::nextChunk() {
  const std::string_view start = peek(Frame::kSize);
  if (start.empty()) return false;
  if (const std::optional<Frame> frame = Frame::parse(start)) {
    takeChunk(*frame);
  } else {
    start.size() < Frame::kSize ? skipCutEnd(start.size()) : skipDamage("a chunk is expected");
  }
  return true;
}

Event* Reader::next() {
  do {
    try {
      if (Event* event = decoder_.next()) {
        hasEvents_ = true;
        return event;
      }
    } catch (const ReadError& error) {
      noteUndecoded(error);
    }
  } while (nextChunk());
  if (hasEvents_) return nullptr;
  if (offset_ == 0) throw ReadError(name_ + " is empty");
  throw ReadError(name_ + " is not a trace that tracecup wrote in format " +
                  std::to_string(kUncompressedFormat) + " or " + std::to_string(kFormatVersion));
}

}  // namespace tracecup::trace
