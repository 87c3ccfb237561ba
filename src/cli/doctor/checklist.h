#pragma once

#include <string_view>

namespace tracecup::cli {

// Prints a line for each of the doctor's checks.
class Checklist {
 public:
  void pass(std::string_view topic, std::string_view text) const { print("ok", topic, text); }
  void warn(std::string_view topic, std::string_view text) const { print("warning", topic, text); }
  void fail(std::string_view topic, std::string_view text) {
    hasFailure_ = true;
    print("FAILED", topic, text);
  }
  int status() const { return hasFailure_ ? 1 : 0; }

 private:
  static void print(std::string_view outcome, std::string_view topic, std::string_view text);

  bool hasFailure_ = false;
};

}  // namespace tracecup::cli
