#pragma once

#include <array>
#include <bit>
#include <cstdint>

namespace tracecup::analysis {

// The durations of the sends and receives at one site. They are not matched between ranks, so one
// that takes far longer than most is taken to have waited, as when a pipeline fills.
class SendTimes {
 public:
  void add(uint64_t time) {
    Bin& bin = bins_.at(std::bit_width(time));
    ++bin.count;
    bin.time += time;
    ++count_;
  }

  // Over all of them.
  uint64_t wait() const {
    size_t middle = 0;
    for (uint64_t seen = bins_[0].count; seen * 2 <= count_ && seen < count_;)
      seen += bins_.at(++middle).count;
    const uint64_t usual = count_ != 0 ? bins_.at(middle).time / bins_.at(middle).count : 0;
    uint64_t wait = 0;
    for (size_t at = middle + 2; at < bins_.size(); ++at)
      wait += bins_.at(at).time - bins_.at(at).count * usual;
    return wait;
  }

 private:
  struct Bin {
    uint64_t count = 0;
    uint64_t time = 0;
  };

  // By powers of two.
  std::array<Bin, 65> bins_{};
  uint64_t count_ = 0;
};

}  // namespace tracecup::analysis
