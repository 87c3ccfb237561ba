// A GPU record's error bound, kept in the word that CUPTI's layouts reserve for internal use.
#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>

#include "timing/estimation/interval.h"

namespace tracecup::records {

template <typename Record>
concept HasErrorBound = requires(Record record) {
  record.end;
}
&&(
    requires(Record record) { record.reserved0; } || requires(Record record) { record.reserved; });

struct ErrorBound {
  static constexpr unsigned kDoubtBits = 8;

  // How much of a record holds the bound.
  template <typename Record>
  static constexpr size_t reachIn() {
    if constexpr (requires { Record::reserved0; }) {
      return offsetof(Record, reserved0) + sizeof(uint64_t);
    } else {
      return offsetof(Record, reserved) + sizeof(uint64_t);
    }
  }

  template <typename Record>
  static ErrorBound of(const Record& record) {
    uint64_t word = 0;
    std::memcpy(&word, reinterpret_cast<const char*>(&record) + reachIn<Record>() - sizeof word,
                sizeof word);
    return {word >> kDoubtBits, static_cast<timing::Doubt>(static_cast<uint8_t>(word))};
  }

  template <typename Record>
  void storeIn(Record& record) const {
    const uint64_t word = nanoseconds << kDoubtBits | static_cast<uint8_t>(doubt);
    std::memcpy(reinterpret_cast<char*>(&record) + reachIn<Record>() - sizeof word, &word,
                sizeof word);
  }

  uint64_t nanoseconds = 0;
  timing::Doubt doubt = timing::Doubt::kNone;
};

}  // namespace tracecup::records
