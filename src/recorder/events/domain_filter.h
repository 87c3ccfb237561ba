#pragma once

#include <set>
#include <string>

namespace tracecup::recorder {

// Which NVTX domains are recorded.
class DomainFilter {
 public:
  // A list in the form of nsys: commas part the names, "default" is the default domain, and a
  // backslash takes the meaning from either.
  DomainFilter(std::string_view list, bool isOfIncluded) : isOfIncluded_(isOfIncluded) {
    for (size_t at = 0; at < list.size(); ++at) {
      const size_t from = at;
      std::string name;
      for (; at < list.size() && list[at] != ','; ++at)
        name += list[at] == '\\' && at + 1 < list.size() ? list[++at] : list[at];
      names_.insert(list.substr(from, at - from) == "default" ? "" : name);
    }
  }

  // The default domain's name is empty.
  bool admits(std::string_view domain) const { return names_.contains(domain) == isOfIncluded_; }

 private:
  std::set<std::string, std::less<>> names_;
  bool isOfIncluded_;
};

}  // namespace tracecup::recorder
