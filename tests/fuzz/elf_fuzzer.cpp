// The reader of ELF symbols, which is given host files and cubins.
#include "base/files/elf_file.h"
#include "fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using fuzz::liesIn;
  using fuzz::require;
  const tracecup::Bytes input = std::as_bytes(std::span(data, size));
  const auto file = tracecup::ElfFile::parse(input);
  if (!file) return 0;

  require(liesIn(file->section(".text"), input), "a section is in the file");
  for (size_t index = 0; index < file->symbolCount(); ++index) {
    const Elf64_Sym symbol = file->symbol(index);
    const std::string_view name = file->nameOf(symbol);
    require(liesIn(name, input) && liesIn(file->sectionNameOf(symbol), input),
            "names are in the file");
    require(liesIn(file->contentsOf(symbol), input), "a symbol's bytes are in the file");
    require(file->nameStartsWith(symbol, "cuda") == name.starts_with("cuda"),
            "both ways to read a name agree");
  }
  return 0;
}
