#pragma once

#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <filesystem>

#include "analysis/text.h"

namespace tracecup::cli {

// 0 if it is not known.
inline uint64_t sizeOf(const std::string& path) {
  std::error_code isUnknown;
  const uintmax_t size = std::filesystem::file_size(path, isUnknown);
  return isUnknown ? 0 : size;
}

// How much of some files has been dealt with, if standard error is a terminal.
class ProgressBar {
 public:
  explicit ProgressBar(const std::vector<std::string>& paths) {
    if (isatty(STDERR_FILENO) == 0) return;
    for (const std::string& path : paths) total_ += sizeOf(path);
  }
  ~ProgressBar() {
    if (percent_ >= 0) std::fputs("\r\033[K", stderr);
  }
  ProgressBar(const ProgressBar&) = delete;
  ProgressBar& operator=(const ProgressBar&) = delete;

  void show(uint64_t bytes) {
    if (total_ == 0) return;
    const auto percent = static_cast<int>(100 * std::min(bytes, total_) / total_);
    if (percent == percent_) return;
    percent_ = percent;
    constexpr int kWidth = 40;
    std::fprintf(stderr, "\r[%-*s] %3d%% of %s", kWidth,
                 std::string(percent * kWidth / 100, '#').c_str(), percent,
                 analysis::sizeText(total_).c_str());
  }

 private:
  uint64_t total_ = 0;
  int percent_ = -1;
};

}  // namespace tracecup::cli
