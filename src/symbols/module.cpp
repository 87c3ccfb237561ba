#include "symbols/module.h"

#include <dwarf.h>
#include <elfutils/libdwfl.h>

#include <cstdlib>
#include <filesystem>
#include <utility>

#include "demangle/demangle.h"

namespace tracecup::symbols {
namespace {

constexpr Dwfl_Callbacks kCallbacks{.find_debuginfo = dwfl_standard_find_debuginfo};

std::string functionOf(Dwarf_Die& entry) {
  Dwarf_Attribute attribute{};
  for (const unsigned name : {DW_AT_linkage_name, DW_AT_name}) {
    if (const char* text = dwarf_formstring(dwarf_attr_integrate(&entry, name, &attribute)))
      return demangleAnyLength(text);
  }
  return "";
}

uint64_t numberOf(Dwarf_Die& entry, unsigned name) {
  Dwarf_Attribute attribute{};
  Dwarf_Word number = 0;
  dwarf_formudata(dwarf_attr(&entry, name, &attribute), &number);
  return number;
}

// A source may be named from the folder in which it was compiled.
std::string pathOf(Dwarf_Die* unit, const char* file) {
  if (file == nullptr) return "";
  Dwarf_Attribute attribute{};
  const char* folder = dwarf_formstring(dwarf_attr(unit, DW_AT_comp_dir, &attribute));
  return (std::filesystem::path(folder != nullptr ? folder : "") / file).lexically_normal();
}

Place callerOf(Dwarf_Die* unit, Dwarf_Die& inlined) {
  Dwarf_Files* files = nullptr;
  if (dwarf_getsrcfiles(unit, &files, nullptr) != 0) return {};
  const char* file = dwarf_filesrc(files, numberOf(inlined, DW_AT_call_file), nullptr, nullptr);
  return {"", pathOf(unit, file), numberOf(inlined, DW_AT_call_line)};
}

// The scopes around an address, innermost first.
std::vector<Dwarf_Die> scopesAt(Dwarf_Die* unit, Dwarf_Addr address) {
  Dwarf_Die* scopes = nullptr;
  if (dwarf_getscopes(unit, address, &scopes) <= 0) return {};
  // Those lead to where an inlined function is declared, and these to where it is called.
  Dwarf_Die innermost = *scopes;
  std::free(std::exchange(scopes, nullptr));
  const int count = dwarf_getscopes_die(&innermost, &scopes);
  std::vector<Dwarf_Die> all(scopes, scopes + std::max(count, 0));
  std::free(scopes);
  return all;
}

}  // namespace

Module::Module(const std::string& path) : session_(dwfl_begin(&kCallbacks), dwfl_end) {
  // libdw would otherwise download what is missing.
  // NOLINTNEXTLINE(concurrency-mt-unsafe): it moves no text that another thread may have found.
  [[maybe_unused]] static const int kOnce = unsetenv("DEBUGINFOD_URLS");
  module_ = dwfl_report_elf(session_.get(), "", path.c_str(), -1, 0, true);
  dwfl_report_end(session_.get(), nullptr, nullptr);
  if (module_ == nullptr) return;
  // libdw's own search needs .debug_aranges, which Clang leaves out.
  for (Dwarf_Die* unit = nullptr; (unit = dwfl_module_nextcu(module_, unit, &bias_)) != nullptr;) {
    Dwarf_Addr base = 0;
    Dwarf_Addr start = 0;
    Dwarf_Addr end = 0;
    for (ptrdiff_t at = 0; (at = dwarf_ranges(unit, at, &base, &start, &end)) > 0;) {
      // The linker moves what it has discarded to the first addresses.
      if (start > 1) units_.try_emplace(end, Unit{start, unit});
    }
  }
}

std::vector<Place> Module::placesOf(uint64_t address) const {
  std::vector<Place> places(1);
  if (module_ == nullptr) return places;
  const auto found = units_.upper_bound(address - bias_);
  const bool hasUnit = found != units_.end() && found->second.start <= address - bias_;
  auto* unit = static_cast<Dwarf_Die*>(hasUnit ? found->second.entry : nullptr);
  Dwarf_Line* row = dwarf_getsrc_die(unit, address - bias_);
  if (int line = 0; dwarf_lineno(row, &line) == 0)
    places[0] = {"", pathOf(unit, dwarf_linesrc(row, nullptr, nullptr)),
                 static_cast<uint64_t>(line)};
  for (Dwarf_Die& scope : scopesAt(unit, address - bias_)) {
    if (dwarf_tag(&scope) == DW_TAG_subprogram) break;
    if (dwarf_tag(&scope) != DW_TAG_inlined_subroutine) continue;
    places.back().function = functionOf(scope);
    places.push_back(callerOf(unit, scope));
  }
  if (const char* symbol = dwfl_module_addrname(module_, address))
    places.back().function = demangleAnyLength(symbol);
  return places;
}

}  // namespace tracecup::symbols
