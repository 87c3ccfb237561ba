#pragma once

#include <cxxabi.h>

#include <cstdlib>
#include <memory>
#include <string>

namespace tracecup {

inline std::string demangle(const std::string& symbol) {
  // Without this test a kernel named "f" would come out as the type "float".
  if (!symbol.starts_with("_Z")) return symbol;
  const std::unique_ptr<char, void (*)(void*)> plain(
      abi::__cxa_demangle(symbol.c_str(), nullptr, nullptr, nullptr), std::free);
  return plain ? plain.get() : symbol;
}

}  // namespace tracecup
