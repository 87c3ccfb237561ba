// Decides which variant of a function each symbol of one copy of the runtime is. About 26 names
// changed their signature between versions.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "dispatch/api_function.h"
#include "patch/shared_object.h"

namespace tracecup::loader {

struct Match {
  const dispatch::ApiFunction* function;
  patch::FunctionCode code;
};

struct RuntimeMatches {
  std::vector<Match> matches;
  // Names that could be more than one variant, since the copy's version is not known.
  std::vector<std::string> ambiguous;
};

// The copy's major version, or 0. It is read from the copy's names: asking the runtime itself
// could start it, and load the driver, ahead of the program.
int runtimeMajorVersion(std::string_view soname, const patch::Functions& symbols);

RuntimeMatches matchRuntimeSymbols(const patch::Functions& symbols, int majorVersion);

}  // namespace tracecup::loader
