#include "base/files/elf_file.h"

#include <algorithm>

namespace tracecup {
namespace {

std::string_view textFrom(Bytes table, size_t offset) {
  const std::string_view all(reinterpret_cast<const char*>(table.data()), table.size());
  return all.substr(std::min(offset, all.size()));
}

std::string_view stringAt(Bytes table, size_t offset) {
  const std::string_view tail = textFrom(table, offset);
  return tail.substr(0, tail.find('\0'));
}

bool startsAsElf(const void* image) {
  const auto* identity = static_cast<const char*>(image);
  return std::strncmp(identity, ELFMAG, SELFMAG) == 0 && identity[EI_CLASS] == ELFCLASS64;
}

}  // namespace

std::optional<Bytes> slice(Bytes bytes, uint64_t offset, uint64_t size) {
  if (offset > bytes.size() || size > bytes.size() - offset) return std::nullopt;
  return bytes.subspan(offset, size);
}

std::optional<ElfFile> ElfFile::parse(Bytes image) {
  if (image.size() < sizeof(Elf64_Ehdr) || !startsAsElf(image.data())) return std::nullopt;
  const auto header = readAt<Elf64_Ehdr>(image, 0);
  const auto table = slice(image, header.e_shoff, header.e_shnum * sizeof(Elf64_Shdr));
  if (!table) return std::nullopt;

  ElfFile file;
  file.image_ = image;
  for (size_t offset = 0; offset < table->size(); offset += sizeof(Elf64_Shdr)) {
    file.sections_.push_back(readAt<Elf64_Shdr>(*table, offset));
  }
  file.sectionNames_ = file.contentsOf(header.e_shstrndx).value_or(Bytes());
  for (size_t i = 0; i < file.sections_.size(); ++i) {
    if (file.sections_[i].sh_type != SHT_SYMTAB) continue;
    const auto symbols = file.contentsOf(i);
    const auto names = file.contentsOf(file.sections_[i].sh_link);
    if (!symbols || !names) return std::nullopt;
    file.symbols_ = *symbols;
    file.symbolNames_ = *names;
  }
  return file;
}

size_t ElfFile::sizeOf(const void* image) {
  if (!startsAsElf(image)) return 0;
  const auto header =
      readAt<Elf64_Ehdr>({static_cast<const std::byte*>(image), sizeof(Elf64_Ehdr)}, 0);
  // Linkers put one of the two tables last.
  return std::max(header.e_shoff + size_t{header.e_shnum} * header.e_shentsize,
                  header.e_phoff + size_t{header.e_phnum} * header.e_phentsize);
}

Bytes ElfFile::section(std::string_view name) const {
  for (size_t i = 0; i < sections_.size(); ++i) {
    if (stringAt(sectionNames_, sections_[i].sh_name) == name)
      return contentsOf(i).value_or(Bytes());
  }
  return {};
}

bool ElfFile::nameStartsWith(const Elf64_Sym& symbol, std::string_view prefix) const {
  return textFrom(symbolNames_, symbol.st_name).starts_with(prefix);
}

std::string_view ElfFile::nameOf(const Elf64_Sym& symbol) const {
  return stringAt(symbolNames_, symbol.st_name);
}

std::string_view ElfFile::sectionNameOf(const Elf64_Sym& symbol) const {
  if (symbol.st_shndx >= sections_.size()) return {};
  return stringAt(sectionNames_, sections_[symbol.st_shndx].sh_name);
}

Bytes ElfFile::contentsOf(const Elf64_Sym& symbol) const {
  const auto section = contentsOf(symbol.st_shndx);
  if (!section) return {};
  return slice(*section, symbol.st_value - sections_[symbol.st_shndx].sh_addr, symbol.st_size)
      .value_or(Bytes());
}

std::optional<Bytes> ElfFile::contentsOf(size_t sectionIndex) const {
  if (sectionIndex >= sections_.size() || sections_[sectionIndex].sh_type == SHT_NOBITS)
    return std::nullopt;
  return slice(image_, sections_[sectionIndex].sh_offset, sections_[sectionIndex].sh_size);
}

}  // namespace tracecup
