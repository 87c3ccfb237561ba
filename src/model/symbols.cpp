#include "model/symbols.h"

#include <algorithm>
#include <cctype>

namespace tracecup::model {
namespace {

constexpr std::string_view kSpace = " \t\r\n";

bool isLiteral(std::string_view name) {
  return name.starts_with('$') || name.starts_with("__unnamed_") || name.starts_with("__cudart_");
}

// Takes what follows a state space, such as " .align 4 .b8 a[2] = {1, 2}, b".
void addDeclaredNames(std::string_view declaration, Names& names) {
  int depth = 0;
  bool awaitsName = true;
  for (size_t at = 0; at < declaration.size();) {
    const size_t end =
        std::min(declaration.find_first_of(" \t\r\n,=[]{}()", at), declaration.size());
    const std::string_view word = declaration.substr(at, end - at);
    if (awaitsName && !word.empty() && word[0] != '.' &&
        std::isdigit(static_cast<unsigned char>(word[0])) == 0) {
      if (!isLiteral(word)) names.emplace(word);
      awaitsName = false;
    }
    const char separator = end < declaration.size() ? declaration[end] : ' ';
    depth += (separator == '{' ? 1 : 0) - (separator == '}' ? 1 : 0);
    if (separator == ')' && !awaitsName && depth == 0) return;  // It was a kernel's parameter.
    awaitsName |= separator == ',' && depth == 0;
    at = end + 1;
  }
}

}  // namespace

Names kernelsThatCallDriver(const ElfFile& cubin) {
  // The section lists pairs of symbol indices, between markers that are no index.
  struct Call {
    uint32_t caller;
    uint32_t callee;
  };
  Names names;
  const Bytes calls = cubin.section(".nv.callgraph");
  for (size_t offset = 0; offset + sizeof(Call) <= calls.size(); offset += sizeof(Call)) {
    const auto [caller, callee] = readAt<Call>(calls, offset);
    if (std::min(caller, callee) == 0 || std::max(caller, callee) >= cubin.symbolCount()) continue;
    if (cubin.symbol(callee).st_shndx == SHN_UNDEF)
      names.emplace(cubin.nameOf(cubin.symbol(caller)));
  }
  return names;
}

Names variablesOfCubin(const ElfFile& cubin) {
  Names names;
  for (size_t index = 0; index < cubin.symbolCount(); ++index) {
    const Elf64_Sym symbol = cubin.symbol(index);
    const std::string_view section = cubin.sectionNameOf(symbol);
    // The other constant banks hold kernel parameters and the compiler's tables.
    const bool holdsVariables = section.starts_with(".nv.global") || section == ".nv.constant3";
    if (holdsVariables && symbol.st_size != 0 && !isLiteral(cubin.nameOf(symbol))) {
      names.emplace(cubin.nameOf(symbol));
    }
  }
  return names;
}

Names variablesOfPtx(std::string_view ptx) {
  Names names;
  for (const std::string_view space : {".global", ".const"}) {
    for (size_t at = ptx.find(space); at != std::string_view::npos; at = ptx.find(space, at + 1)) {
      const std::string_view rest = ptx.substr(at + space.size());
      // In an instruction such as ld.global.u32 it is no word of its own.
      const bool startsWord =
          at == 0 || ptx[at - 1] == ';' || kSpace.find(ptx[at - 1]) != std::string_view::npos;
      if (startsWord && rest.find_first_of(kSpace) == 0) {
        addDeclaredNames(rest.substr(0, rest.find(';')), names);
      }
    }
  }
  return names;
}

}  // namespace tracecup::model
