#pragma once

#include <zlib.h>

#include <cerrno>
#include <functional>
#include <memory>
#include <string>
#include <system_error>
#include <vector>

namespace tracecup::importing {

// A file, gzipped or not, as a stream for RapidJSON.
// NOLINTBEGIN(readability-identifier-naming): the names are RapidJSON's.
class GzipStream {
 public:
  using Ch = char;

  // `onRead` takes the number of the file's bytes that have been read.
  GzipStream(const std::string& path, std::function<void(uint64_t)> onRead)
      : file_(gzopen(path.c_str(), "rbe"), gzclose), onRead_(std::move(onRead)) {
    if (!file_) throw std::system_error(errno, std::generic_category(), "cannot open " + path);
    gzbuffer(file_.get(), kSize / 4);
    fill();
    if (std::string_view(next_, end_).starts_with("\uFEFF")) next_ += 3;
  }

  char Peek() const { return *next_; }
  char Take() {
    const char taken = *next_;
    if (++next_ >= end_) fill();
    return taken;
  }
  size_t Tell() const { return before_ + (next_ - buffer_.data()); }
  bool isAtEnd() const { return end_ == buffer_.data(); }
  // Empty if the compressed data is sound so far.
  std::string damage() const {
    int code = Z_OK;
    const std::string message = gzerror(file_.get(), &code);
    return code == Z_OK ? "" : message.substr(message.rfind(": ") + 2);
  }

  // Only parsing in place would call these.
  static char* PutBegin() { return nullptr; }
  static void Put(char /*unused*/) {}
  static size_t PutEnd(char* /*unused*/) { return 0; }

 private:
  static constexpr unsigned kSize = 1U << 18U;

  [[gnu::noinline]] void fill() {
    before_ += end_ - buffer_.data();
    const int size = std::max(gzread(file_.get(), buffer_.data(), kSize), 0);
    next_ = buffer_.data();
    end_ = next_ + size;
    buffer_[size] = '\0';
    onRead_(gzoffset(file_.get()));
  }

  std::unique_ptr<gzFile_s, int (*)(gzFile)> file_;
  std::function<void(uint64_t)> onRead_;
  std::vector<char> buffer_ = std::vector<char>(kSize + 1);
  const char* next_ = buffer_.data();
  const char* end_ = next_;
  size_t before_ = 0;
};
// NOLINTEND(readability-identifier-naming)

}  // namespace tracecup::importing
