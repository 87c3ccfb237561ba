// The executables and libraries that are mapped into the process.
#pragma once

#include <link.h>

#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>

namespace tracecup::patch {

struct FunctionCode {
  uint8_t* entry = nullptr;
  size_t size = 0;  // 0 if unknown.
};

using Functions = std::map<std::string, FunctionCode, std::less<>>;

// Valid only inside withModulesPinned. It reads the module's tables itself: dlsym and dladdr take
// a lock that must not be waited for in there.
class SharedObject {
 public:
  explicit SharedObject(const dl_phdr_info& info);

  uintptr_t base() const { return base_; }
  // Empty for the executable.
  const char* path() const { return path_; }
  std::string displayName() const;
  std::string_view soname() const;
  bool contains(const void* address) const;
  bool imports(std::string_view name) const;

  Functions exportedFunctions(std::span<const std::string_view> prefixes) const;
  // From the file's full symbol table, so empty for a stripped file. Nothing if the file cannot be
  // read or is no longer the one that was loaded.
  std::optional<Functions> internalFunctions(std::span<const std::string_view> prefixes) const;

 private:
  void readDynamicSection(const ElfW(Dyn) * entries);
  std::span<const ElfW(Sym)> symbols() const;

  uintptr_t base_;
  const char* path_;
  std::span<const ElfW(Phdr)> segments_;
  const ElfW(Sym) * symbols_ = nullptr;
  const uint32_t* hash_ = nullptr;
  const uint32_t* gnuHash_ = nullptr;
  const char* strings_ = nullptr;
  std::optional<size_t> sonameOffset_;
};

// Changes whenever a module is loaded or unloaded.
uint64_t moduleListVersion();

bool isInAnyModule(const void* address);

// Runs `use` under the loader's own list lock: no module is unmapped meanwhile, and only one thread
// is inside at a time.
void withModulesPinned(const std::function<void(std::span<const SharedObject>)>& use);

}  // namespace tracecup::patch
