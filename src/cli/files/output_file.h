#pragma once

#include <string>

namespace tracecup::cli {

// Throws unless the path is free, or is a regular file that is empty or may be replaced.
void checkReplaceable(const std::string& path, bool overwrite);
// Throws std::system_error.
void checkCanWriteIn(const std::string& folder);

// A file that takes its name only once it is whole. "-" is standard output.
class OutputFile {
 public:
  OutputFile(std::string path, bool overwrite);
  // Removes it, unless it was committed.
  ~OutputFile();
  OutputFile(const OutputFile&) = delete;
  OutputFile& operator=(const OutputFile&) = delete;

  // Its path until it is committed. Empty for standard output.
  const std::string& partialPath() const { return partial_; }
  void write(std::string_view bytes);
  void commit();

 private:
  [[noreturn]] void fail() const;

  std::string path_;
  std::string partial_;
  bool overwrite_;
  int file_;
  size_t cached_ = 0;
};

}  // namespace tracecup::cli
