#include "recorder/events/library.h"

#include "base/files/sibling_path.h"

namespace tracecup::recorder {

void bindLibrary() {
  const std::string own = siblingPath(reinterpret_cast<const void*>(&bindLibrary), TRACECUP_SONAME);
  void* library = dlopen(own.c_str(), RTLD_LAZY | RTLD_NOLOAD);
  // Where the usual search finds the same library, whatever is preloaded before it still counts.
  if (library == nullptr ||
      dlsym(library, "cuptiSubscribe") == dlsym(RTLD_DEFAULT, "cuptiSubscribe"))
    library = RTLD_DEFAULT;
// NOLINTNEXTLINE(bugprone-macro-parentheses): it is a name.
#define TRACECUP_BIND(name) name = reinterpret_cast<decltype(name)>(dlsym(library, #name));
  TRACECUP_FOR_EACH_FUNCTION(TRACECUP_BIND)
#undef TRACECUP_BIND
}

}  // namespace tracecup::recorder
