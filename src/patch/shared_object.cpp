#include "patch/shared_object.h"

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <exception>
#include <vector>

#include "base/files/elf_file.h"
#include "base/files/mapped_file.h"
#include "patch/module_walk.h"

namespace tracecup::patch {
namespace {

// A GNU hash table does not store the number of symbols: it is where the last chain ends.
size_t countSymbols(const uint32_t* gnuHash) {
  const uint32_t bucketCount = gnuHash[0];
  const uint32_t firstHashed = gnuHash[1];
  const size_t bloomWords = gnuHash[2] * (sizeof(ElfW(Addr)) / sizeof(uint32_t));
  const uint32_t* buckets = gnuHash + 4 + bloomWords;
  const uint32_t* chains = buckets + bucketCount;
  uint32_t last = bucketCount == 0 ? 0 : *std::max_element(buckets, buckets + bucketCount);
  if (last < firstHashed) return firstHashed;
  while ((chains[last - firstHashed] & 1U) == 0) ++last;
  return last + 1;
}

// Nearly every name differs in its first letters, where a call of strncmp costs more than the test.
bool startsWith(const char* name, std::string_view prefix) {
  return std::mismatch(prefix.begin(), prefix.end(), name).first == prefix.end();
}

bool isInSegments(const void* address, uintptr_t base, std::span<const ElfW(Phdr)> segments) {
  const uintptr_t offset = reinterpret_cast<uintptr_t>(address) - base;
  return std::any_of(segments.begin(), segments.end(), [&](const auto& segment) {
    return segment.p_type == PT_LOAD && offset - segment.p_vaddr < segment.p_memsz;
  });
}

}  // namespace

SharedObject::SharedObject(const dl_phdr_info& info)
    : base_(info.dlpi_addr), path_(info.dlpi_name), segments_(info.dlpi_phdr, info.dlpi_phnum) {
  for (const auto& segment : segments_) {
    if (segment.p_type != PT_DYNAMIC) continue;
    readDynamicSection(reinterpret_cast<const ElfW(Dyn)*>(base_ + segment.p_vaddr));
  }
}

void SharedObject::readDynamicSection(const ElfW(Dyn) * entries) {
  for (const auto* entry = entries; entry->d_tag != DT_NULL; ++entry) {
    // The loader relocates these in place, unless the section is read-only.
    const uintptr_t stored = entry->d_un.d_ptr;
    const uintptr_t address = stored < base_ ? base_ + stored : stored;
    const auto* words = reinterpret_cast<const uint32_t*>(address);
    if (entry->d_tag == DT_SYMTAB) symbols_ = reinterpret_cast<const ElfW(Sym)*>(address);
    if (entry->d_tag == DT_STRTAB) strings_ = reinterpret_cast<const char*>(address);
    if (entry->d_tag == DT_SONAME) sonameOffset_ = entry->d_un.d_val;
    if (entry->d_tag == DT_HASH) hash_ = words;
    if (entry->d_tag == DT_GNU_HASH) gnuHash_ = words;
  }
  if (strings_ == nullptr) symbols_ = nullptr;
}

std::span<const ElfW(Sym)> SharedObject::symbols() const {
  if (symbols_ == nullptr || (hash_ == nullptr && gnuHash_ == nullptr)) return {};
  return {symbols_, hash_ != nullptr ? hash_[1] : countSymbols(gnuHash_)};
}

std::string SharedObject::displayName() const {
  return *path_ != '\0' ? path_ : program_invocation_name;
}

std::string_view SharedObject::soname() const {
  return sonameOffset_ && strings_ != nullptr ? strings_ + *sonameOffset_ : "";
}

bool SharedObject::contains(const void* address) const {
  return isInSegments(address, base_, segments_);
}

bool SharedObject::imports(std::string_view name) const {
  // A GNU hash table leaves a library's imports out, and they come first. That spares nearly all
  // of a large table.
  const bool comeFirst =
      symbols_ != nullptr && gnuHash_ != nullptr && *path_ != '\0' && gnuHash_[1] > 1;
  const auto candidates = comeFirst ? std::span(symbols_, gnuHash_[1]) : symbols();
  return std::any_of(candidates.begin(), candidates.end(), [&](const auto& symbol) {
    return symbol.st_shndx == SHN_UNDEF && startsWith(strings_ + symbol.st_name, name) &&
           strings_[symbol.st_name + name.size()] == '\0';
  });
}

Functions SharedObject::exportedFunctions(std::span<const std::string_view> prefixes) const {
  Functions functions;
  for (const auto& symbol : symbols()) {
    if (ELF64_ST_TYPE(symbol.st_info) != STT_FUNC || symbol.st_shndx == SHN_UNDEF) continue;
    const char* name = strings_ + symbol.st_name;
    if (std::any_of(prefixes.begin(), prefixes.end(),
                    [&](std::string_view prefix) { return startsWith(name, prefix); })) {
      functions[name] = {reinterpret_cast<uint8_t*>(base_ + symbol.st_value), symbol.st_size};
    }
  }
  return functions;
}

std::optional<Functions> SharedObject::internalFunctions(
    std::span<const std::string_view> prefixes) const {
  const MappedFile mapped(*path_ != '\0' ? path_ : "/proc/self/exe");
  const auto file = ElfFile::parse(mapped.bytes());
  if (!file) return std::nullopt;
  Functions functions;
  size_t changed = 0;
  for (size_t i = 0; i < file->symbolCount(); ++i) {
    const Elf64_Sym symbol = file->symbol(i);
    const auto matches = [&](std::string_view prefix) {
      return file->nameStartsWith(symbol, prefix);
    };
    if (ELF64_ST_TYPE(symbol.st_info) != STT_FUNC ||
        std::none_of(prefixes.begin(), prefixes.end(), matches))
      continue;
    const Bytes code = file->contentsOf(symbol);
    if (code.empty()) continue;
    // Comparing the code proves that the file describes what is mapped.
    auto* entry = reinterpret_cast<uint8_t*>(base_ + symbol.st_value);
    if (contains(entry) && contains(entry + code.size() - 1) &&
        std::memcmp(entry, code.data(), code.size()) == 0) {
      functions[std::string(file->nameOf(symbol))] = {entry, code.size()};
    } else {
      ++changed;
    }
  }
  // A few functions differ when a debugger has breakpoints in them.
  if (changed > functions.size()) return std::nullopt;
  return functions;
}

uint64_t moduleListVersion() {
  uint64_t version = 0;
  forEachLoadedModule([&](const dl_phdr_info& info) {
    version = info.dlpi_adds + info.dlpi_subs;
    return false;
  });
  return version;
}

bool isInAnyModule(const void* address) {
  bool found = false;
  forEachLoadedModule([&](const dl_phdr_info& info) {
    found = isInSegments(address, info.dlpi_addr, {info.dlpi_phdr, info.dlpi_phnum});
    return !found;
  });
  return found;
}

void withModulesPinned(const std::function<void(std::span<const SharedObject>)>& use) {
  std::exception_ptr failure;
  // The outer walk only holds the lock, which is recursive.
  forEachLoadedModule([&](const dl_phdr_info&) {
    try {
      size_t count = 0;
      forEachLoadedModule([&](const dl_phdr_info&) { return ++count != 0; });
      std::vector<SharedObject> modules;
      modules.reserve(count);  // So that nothing throws through the C library's frames.
      forEachLoadedModule([&](const dl_phdr_info& info) {
        modules.emplace_back(info);
        return true;
      });
      use(modules);
    } catch (const std::exception&) {
      failure = std::current_exception();
    }
    return false;
  });
  if (failure) std::rethrow_exception(failure);
}

}  // namespace tracecup::patch
