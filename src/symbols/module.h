#pragma once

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
  std::unique_ptr<Dwfl, void (*)(Dwfl*)> session_;
  // Null if the file cannot be read.
  Dwfl_Module* module_ = nullptr;
};

}  // namespace tracecup::symbols
