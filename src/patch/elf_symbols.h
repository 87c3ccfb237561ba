// Reads the symbol table of an ELF file that may be damaged or hostile.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <string_view>

namespace tracecup::patch {

struct ElfSymbol {
  std::string_view name;
  uint64_t value;
  uint64_t size;
  // Where its bytes are in the file, if they are.
  std::optional<uint64_t> fileOffset;
};

// Visits each defined symbol in `.symtab` of the given STT_ type whose name has one of the
// prefixes. Returns false if `image` is not a well-formed 64-bit ELF file.
bool forEachElfSymbol(std::span<const std::byte> image, unsigned type,
                      std::span<const std::string_view> prefixes,
                      const std::function<void(const ElfSymbol&)>& visit);

}  // namespace tracecup::patch
