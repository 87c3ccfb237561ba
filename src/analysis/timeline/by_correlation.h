// What is known of calls, by the id that they share with their GPU work.
#pragma once

#include <bitset>
#include <cstdint>
#include <unordered_map>
#include <vector>

namespace tracecup::analysis {

class CorrelationSet {
 public:
  void insert(uint32_t id) { pages_[id / kPage].set(id % kPage); }
  bool contains(uint32_t id) const {
    const auto page = pages_.find(id / kPage);
    return page != pages_.end() && page->second.test(id % kPage);
  }

 private:
  static constexpr uint32_t kPage = 4096;
  std::unordered_map<uint32_t, std::bitset<kPage>> pages_;
};

// Keeps far more of the latest calls than a GPU's queues can hold.
template <typename Value>
class RecentCalls {
 public:
  static constexpr uint32_t kKept = 1U << 15U;

  // How many have been added.
  uint32_t count() const { return count_; }

  void add(uint32_t id, const Value& value) {
    const uint32_t place = count_++ % kKept;
    if (place == entries_.size()) entries_.emplace_back();
    entries_[place] = {id, value};
    std::vector<uint16_t>& page = places_[id / kPage % places_.size()];
    page.resize(kPage);
    page[id % kPage] = static_cast<uint16_t>(place);
  }

  const Value* find(uint32_t id) const {
    const std::vector<uint16_t>& page = places_[id / kPage % places_.size()];
    const uint16_t place = page.empty() ? 0 : page[id % kPage];
    const bool isKnown = id != 0 && place < entries_.size() && entries_[place].first == id;
    return isKnown ? &entries_[place].second : nullptr;
  }

 private:
  static constexpr uint32_t kPage = 1024;

  uint32_t count_ = 0;
  std::vector<std::pair<uint32_t, Value>> entries_;
  // By id. There are far more than kKept, since calls that submit nothing take ids too.
  std::vector<std::vector<uint16_t>> places_{1024};
};

}  // namespace tracecup::analysis
