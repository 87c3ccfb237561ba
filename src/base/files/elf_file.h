// Reads a 64-bit ELF file that may be damaged: a host module, or a cubin.
#pragma once

#include <elf.h>

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

namespace tracecup {

using Bytes = std::span<const std::byte>;

// Copies, because nothing says that an image is aligned. The caller checks the bounds.
template <typename T>
T readAt(Bytes bytes, size_t offset) {
  T value;
  std::memcpy(&value, bytes.data() + offset, sizeof(T));
  return value;
}

// Nothing if it is out of bounds.
std::optional<Bytes> slice(Bytes bytes, uint64_t offset, uint64_t size);

class ElfFile {
 public:
  // Nothing unless the section table and the symbol table are within `image`.
  static std::optional<ElfFile> parse(Bytes image);

  // The size of an image that is known to be whole, from its header. 0 if it is not ELF.
  static size_t sizeOf(const void* image);

  // Empty if there is none.
  Bytes section(std::string_view name) const;

  // Of `.symtab`, so 0 for a stripped file.
  size_t symbolCount() const { return symbols_.size() / sizeof(Elf64_Sym); }
  Elf64_Sym symbol(size_t index) const {
    return readAt<Elf64_Sym>(symbols_, index * sizeof(Elf64_Sym));
  }
  // Cheaper than finding the name's end.
  bool nameStartsWith(const Elf64_Sym& symbol, std::string_view prefix) const;
  std::string_view nameOf(const Elf64_Sym& symbol) const;
  // Empty for a symbol that is in no section.
  std::string_view sectionNameOf(const Elf64_Sym& symbol) const;
  // Empty if its bytes are not in the file.
  Bytes contentsOf(const Elf64_Sym& symbol) const;

 private:
  std::optional<Bytes> contentsOf(size_t sectionIndex) const;

  Bytes image_;
  std::vector<Elf64_Shdr> sections_;
  Bytes sectionNames_;
  Bytes symbols_;
  Bytes symbolNames_;
};

}  // namespace tracecup
