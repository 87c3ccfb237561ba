#include "trace/output/status_file.h"

#include <fstream>
#include <set>
#include <system_error>

#include "trace/output/file.h"

namespace tracecup::trace {

void StatusFile::append(Entry kind, std::string_view text) const try {
  if (!path_.empty()) appendToFile(path_, static_cast<char>(kind) + std::string(text) + '\0');
} catch (const std::system_error&) {
  // The tool has ended, or is on another host.
}

std::vector<std::string> StatusFile::read(Entry kind) const {
  std::vector<std::string> texts;
  std::set<std::string> seen;
  std::ifstream file(path_);
  for (std::string item; std::getline(file, item, '\0');) {
    if (item.starts_with(static_cast<char>(kind)) && seen.insert(item).second)
      texts.push_back(item.substr(1));
  }
  return texts;
}

}  // namespace tracecup::trace
