#include "base/read_file.h"

#include <array>
#include <cerrno>
#include <cstdio>
#include <memory>

#include "base/scoped_value.h"

namespace tracecup {

std::optional<std::string> readFile(const char* path) {
  const ScopedValue keep(errno, 0);
  const std::unique_ptr<FILE, int (*)(FILE*)> file(std::fopen(path, "rbe"), std::fclose);
  if (!file) return std::nullopt;
  std::string contents;
  std::array<char, 4096> part{};
  while (const size_t size = std::fread(part.data(), 1, part.size(), file.get())) {
    contents.append(part.data(), size);
  }
  if (std::ferror(file.get()) != 0) return std::nullopt;
  return contents;
}

}  // namespace tracecup
