#include "loader/newer_functions.h"

#include <cctype>
#include <map>
#include <set>

#include "sources/cuda/source.h"

namespace tracecup::loader {

void watchNewerFunctions(const patch::Functions& exports, PatchedModule& driver) {
  std::set<uint8_t*> seen;
  for (const dispatch::ApiFunction& function : dispatch::driverFunctions()) {
    if (const auto found = exports.find(function.name); found != exports.end())
      seen.insert(found->second.entry);
  }
  std::map<cuda::Observer, patch::Functions> byObserver;
  for (const auto& [name, code] : exports) {
    // The debugger's entries, such as cudbgApiInit, are no part of the API.
    const bool isApi = name.size() > 2 && std::isupper(static_cast<unsigned char>(name[2])) != 0;
    if (!isApi || !seen.insert(code.entry).second) continue;
    if (const cuda::Observer observer = cuda::observerOf(tables::effectsOf(name)))
      byObserver[observer][name] = code;
  }
  for (const auto& [observer, functions] : byObserver) driver.precede(functions, observer);
}

}  // namespace tracecup::loader
