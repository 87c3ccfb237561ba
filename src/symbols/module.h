#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

struct Dwfl;
struct Dwfl_Module;

namespace tracecup::symbols {

struct Place {
  std::string function;
  // Empty without debug information.
  std::string file;
  uint64_t line = 0;
};

// The symbols and debug information of one ELF file.
class Module {
 public:
  explicit Module(const std::string& path);

  // The innermost first, since functions are inlined into others. Never empty.
  std::vector<Place> placesOf(uint64_t address) const;

 private:
  struct Unit {
    uint64_t start;
    // A Dwarf_Die, which cannot be declared ahead.
    void* entry;
  };

  std::unique_ptr<Dwfl, void (*)(Dwfl*)> session_;
  // Null if the file cannot be read.
  Dwfl_Module* module_ = nullptr;
  uint64_t bias_ = 0;
  // The units of compilation, by the end of each of their ranges of addresses.
  std::map<uint64_t, Unit> units_;
};

}  // namespace tracecup::symbols
