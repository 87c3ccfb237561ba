#include "loader/runtime_symbols.h"

#include <algorithm>
#include <charconv>
#include <map>

#include "base/per_process.h"

namespace tracecup::loader {
namespace {

using Variants = std::vector<const dispatch::ApiFunction*>;

// One table serves every copy of the runtime, and PyTorch maps four.
struct RuntimeVariants {
  RuntimeVariants() {
    for (const dispatch::ApiFunction& function : dispatch::runtimeFunctions())
      byName[function.name].push_back(&function);
    for (auto& [name, variants] : byName) {
      std::sort(variants.begin(), variants.end(),
                [](const auto* a, const auto* b) { return a->version < b->version; });
    }
  }

  // Oldest first.
  std::map<std::string_view, Variants> byName;
};

// Within one major version, a function's newer variant is exported beside it under a suffix.
const patch::FunctionCode* findSuffixed(const patch::Functions& symbols,
                                        const dispatch::ApiFunction& function) {
  for (const char* suffix : {"_v3", "_v2"}) {
    const std::string name =
        std::string(function.family) + suffix + (function.usesPerThreadStream ? "_ptsz" : "");
    const auto found = symbols.find(name);
    if (found == symbols.end()) continue;
    const bool hasOwnId = perProcess<RuntimeVariants>().byName.contains(name);
    if (!hasOwnId) return &found->second;
  }
  return nullptr;
}

const dispatch::ApiFunction* newestBefore(const Variants& variants, int version) {
  const auto found = std::find_if(variants.rbegin(), variants.rend(),
                                  [&](const auto* each) { return each->version < version; });
  return found != variants.rend() ? *found : variants.front();
}

}  // namespace

int runtimeMajorVersion(std::string_view soname, const patch::Functions& symbols) {
  constexpr std::string_view kMarker = ".so.";
  if (soname.starts_with("libcudart") && soname.find(kMarker) != std::string_view::npos) {
    int major = 0;
    std::from_chars(soname.data() + soname.find(kMarker) + kMarker.size(), soname.end(), major);
    return major;
  }
  if (symbols.contains("cudaGetDeviceProperties_v2")) return 12;
  return symbols.contains("cudaMemGetDefaultMemPool") ? 13 : 0;
}

RuntimeMatches matchRuntimeSymbols(const patch::Functions& symbols, int majorVersion) {
  RuntimeMatches result;
  const int firstOfMajor = majorVersion * 1000;
  for (const auto& [name, variants] : perProcess<RuntimeVariants>().byName) {
    // nvcc 13 launches through entries of its own, which CUPTI reports as the public function.
    if (variants[0]->plainId == CUPTI_RUNTIME_TRACE_CBID_cudaLaunchKernel_v7000) {
      const auto entry = symbols.find("__" + std::string(name));
      if (entry != symbols.end()) result.matches.push_back({variants[0], entry->second});
    }
    const auto plain = symbols.find(name);
    if (plain == symbols.end()) continue;

    if (variants.size() == 1) {
      result.matches.push_back({variants[0], plain->second});
    } else if (majorVersion == 0) {
      result.ambiguous.emplace_back(name);
    } else if (const patch::FunctionCode* suffixed = findSuffixed(symbols, *variants[0])) {
      result.matches.push_back({variants[0], plain->second});
      result.matches.push_back({newestBefore(variants, firstOfMajor + 1000), *suffixed});
    } else {
      result.matches.push_back({newestBefore(variants, firstOfMajor + 1), plain->second});
    }
  }
  std::erase_if(result.matches,
                [](const Match& each) { return each.function->wrapper == nullptr; });
  return result;
}

}  // namespace tracecup::loader
