#include "patch/elf_symbols.h"

#include <elf.h>

#include <algorithm>
#include <cstring>
#include <vector>

namespace tracecup::patch {
namespace {

using Bytes = std::span<const std::byte>;

std::optional<Bytes> slice(Bytes bytes, uint64_t offset, uint64_t size) {
  if (offset > bytes.size() || size > bytes.size() - offset) return std::nullopt;
  return bytes.subspan(offset, size);
}

// Copies, because nothing says that the image is aligned.
template <typename T>
T elementAt(Bytes table, size_t index) {
  T element;
  std::memcpy(&element, table.data() + index * sizeof(T), sizeof(T));
  return element;
}

std::optional<std::vector<Elf64_Shdr>> readSections(Bytes image) {
  if (image.size() < sizeof(Elf64_Ehdr)) return std::nullopt;
  const auto header = elementAt<Elf64_Ehdr>(image, 0);
  if (std::memcmp(header.e_ident, ELFMAG, SELFMAG) != 0) return std::nullopt;
  if (header.e_ident[EI_CLASS] != ELFCLASS64) return std::nullopt;
  const auto table = slice(image, header.e_shoff, header.e_shnum * sizeof(Elf64_Shdr));
  if (!table) return std::nullopt;
  std::vector<Elf64_Shdr> sections(header.e_shnum);
  for (size_t i = 0; i < sections.size(); ++i) sections[i] = elementAt<Elf64_Shdr>(*table, i);
  return sections;
}

std::optional<uint64_t> fileOffsetOf(const Elf64_Sym& symbol, std::span<const Elf64_Shdr> sections,
                                     Bytes image) {
  if (symbol.st_shndx >= sections.size()) return std::nullopt;
  const Elf64_Shdr& section = sections[symbol.st_shndx];
  const uint64_t offset = section.sh_offset + (symbol.st_value - section.sh_addr);
  if (section.sh_type == SHT_NOBITS || !slice(image, offset, symbol.st_size)) return std::nullopt;
  return offset;
}

}  // namespace

bool forEachElfSymbol(Bytes image, unsigned type, std::span<const std::string_view> prefixes,
                      const std::function<void(const ElfSymbol&)>& visit) {
  const auto sections = readSections(image);
  if (!sections) return false;
  for (const Elf64_Shdr& section : *sections) {
    if (section.sh_type != SHT_SYMTAB) continue;
    if (section.sh_link >= sections->size()) return false;
    const Elf64_Shdr& stringSection = (*sections)[section.sh_link];
    const auto symbols = slice(image, section.sh_offset, section.sh_size);
    const auto stringBytes = slice(image, stringSection.sh_offset, stringSection.sh_size);
    if (!symbols || !stringBytes) return false;
    const std::string_view strings(reinterpret_cast<const char*>(stringBytes->data()),
                                   stringBytes->size());

    for (size_t i = 0; i < symbols->size() / sizeof(Elf64_Sym); ++i) {
      const auto symbol = elementAt<Elf64_Sym>(*symbols, i);
      if (ELF64_ST_TYPE(symbol.st_info) != type || symbol.st_shndx == SHN_UNDEF) continue;
      if (symbol.st_name >= strings.size()) return false;
      const std::string_view tail = strings.substr(symbol.st_name);
      if (std::none_of(prefixes.begin(), prefixes.end(),
                       [&](std::string_view prefix) { return tail.starts_with(prefix); })) {
        continue;
      }
      visit({tail.substr(0, tail.find('\0')), symbol.st_value, symbol.st_size,
             fileOffsetOf(symbol, *sections, image)});
    }
  }
  return true;
}

}  // namespace tracecup::patch
