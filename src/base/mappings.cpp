#include "base/mappings.h"

#include <algorithm>
#include <charconv>

#include "base/read_file.h"

namespace tracecup {

// A line is like "7f00-7f80 r-xp 00000000 08:01 42 /usr/lib/libc.so.6".
void forEachMapping(const std::function<void(const Mapping&)>& visit) {
  const std::string maps = readFile("/proc/self/maps").value_or("");
  const char* const last = maps.data() + maps.size();
  for (const char* line = maps.data(); line != last;) {
    Mapping mapping;
    const char* dash = std::from_chars(line, last, mapping.start, 16).ptr;
    if (*dash != '-') break;
    std::from_chars(dash + 1, last, mapping.end, 16);
    const char* lineEnd = std::find(dash, last, '\n');
    mapping.path = {std::find(dash, lineEnd, '/'), lineEnd};
    visit(mapping);
    line = std::min(lineEnd + 1, last);
  }
}

}  // namespace tracecup
