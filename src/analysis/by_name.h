#pragma once

#include <array>
#include <string>
#include <unordered_map>

#include "trace/format.h"

namespace tracecup::analysis {

// A value for each name. Entries stay in place.
template <typename Value>
class ByName {
 public:
  using Map = std::unordered_map<std::string, Value, trace::TextHash, std::equal_to<>>;

  typename Map::value_type& entryOf(std::string_view name) {
    auto*& found = recent_[reinterpret_cast<uintptr_t>(name.data()) % recent_.size()];
    if (found == nullptr || found->first != name) {
      auto entry = map_.find(name);
      found = &*(entry != map_.end() ? entry : map_.emplace(name, Value()).first);
    }
    return *found;
  }
  Value& operator[](std::string_view name) { return entryOf(name).second; }

  auto begin() { return map_.begin(); }
  auto end() { return map_.end(); }

 private:
  Map map_;
  // By the address of a name, which the events of a series share. It saves hashing long names.
  std::array<typename Map::value_type*, 1021> recent_{};
};

}  // namespace tracecup::analysis
