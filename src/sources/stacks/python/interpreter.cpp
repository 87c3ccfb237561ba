#include "sources/stacks/python/interpreter.h"

#include <dlfcn.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <string_view>

#include "base/interned.h"
#include "base/text/format.h"
#include "sources/stacks/table/frames.h"

namespace tracecup::stacks::python {
namespace {

constexpr size_t kNone = Layout::kNone;
// tests/sources/stacks holds these against each version's headers.
constexpr std::array<Layout, 5> kLayouts{{
    {10, 176, 24, kNone, 24, 32, 96, kNone, 48, 72},
    {11, 152, 56, 8, 48, 32, 56, 69, 48, 72},
    {12, 136, 56, 0, 8, 0, 56, 70, 40, 56},
    {13, 152, 72, kNone, 8, 0, 56, 70, 40, 56},
    {14, 152, 72, kNone, 8, 0, 56, 74, 40, 56},
}};

struct Member {
  const char* name;
  int type;
  ptrdiff_t offset;
  int flags;
  const char* doc;
};

using Destructor = void (*)(void*);

// PyTypeObject, in a build whose objects have the usual header.
struct Type {
  std::array<uintptr_t, 3> header;
  const char* name;
  size_t size;
  size_t itemSize;
  Destructor destroy;
  std::array<uintptr_t, 23> unused;
  const Member* members;
};

constinit Interpreter found{};
constinit std::atomic<const Interpreter*> understood = nullptr;

// A bit for each code object that some thread remembers, by a hash of its address.
constinit std::array<std::atomic<uint64_t>, size_t{1} << 14U> watched{};
constinit std::atomic<Destructor> originalDestructor = nullptr;

std::pair<std::atomic<uint64_t>&, uint64_t> bitOf(Address code) {
  const uint64_t hash = mix(0, code) >> 32U;
  return {watched.at(hash / 64 % watched.size()), uint64_t{1} << hash % 64};
}

void destroyCode(void* code) {
  const auto [word, bit] = bitOf(reinterpret_cast<Address>(code));
  if ((word & bit) != 0) {
    word &= ~bit;
    forgetAddresses();
  }
  originalDestructor.load()(code);
}

template <typename Pointer>
Pointer symbol(const char* name) {
  return reinterpret_cast<Pointer>(dlsym(RTLD_DEFAULT, name));
}

size_t offsetOf(const Type& type, std::string_view name) {
  for (const Member* member = type.members; member->name != nullptr; ++member) {
    if (member->name == name) return member->offset;
  }
  return 0;
}

// Takes the first word of sys.version. A version before its release may have any layout.
const Layout* layoutFor(std::string_view version) {
  if (version.find_first_of("ab") != std::string_view::npos) return nullptr;
  const auto* layout = std::ranges::find_if(kLayouts, [&](const Layout& each) {
    return version.starts_with(formatted("3.{}.", each.minor));
  });
  return layout != kLayouts.end() ? layout : nullptr;
}

bool describe(const Layout& layout) {
  const auto* type = symbol<const Type*>("PyCode_Type");
  Dl_info unused{};
  // Builds without the GIL, and those that trace references, have a longer header.
  if (type == nullptr || dladdr(type->name, &unused) == 0 || type->name != std::string_view("code"))
    return false;
  const char* finalizing = layout.minor >= 13 ? "Py_IsFinalizing" : "_Py_IsFinalizing";
  found = {layout,
           reinterpret_cast<Address>(type),
           offsetOf(*type, "co_filename"),
           offsetOf(*type, layout.minor >= 11 ? "co_qualname" : "co_name"),
           offsetOf(*type, "co_firstlineno"),
           offsetOf(*type, "co_linetable"),
           type->size,
           symbol<void* (*)()>("PyGILState_GetThisThreadState"),
           symbol<int (*)()>(finalizing)};
  return std::min({found.file, found.function, found.firstLine, found.lineTable}) != 0 &&
         found.stateOfThisThread != nullptr && found.isFinalizing != nullptr;
}

const char* lookForInterpreter() {
  auto* getVersion = symbol<const char* (*)()>("Py_GetVersion");
  if (getVersion == nullptr && symbol<void*>("PyPy_GetVersion") == nullptr) return nullptr;
  const std::string_view text = getVersion != nullptr ? getVersion() : "PyPy";
  const std::string_view version = text.substr(0, text.find(' '));
  if (const Layout* layout = layoutFor(version); layout != nullptr && describe(*layout)) {
    understood = &found;
    return nullptr;
  }
  return intern(formatted(
      "call sites are native ones, because this Python ({}{}) is not understood; that takes "
      "CPython 3.{} to 3.{}, with the GIL",
      version, text.find("free-threading") != std::string_view::npos ? ", free-threaded" : "",
      kLayouts.front().minor, kLayouts.back().minor));
}

}  // namespace

const char* findInterpreter() {
  static const char* const kProblem = lookForInterpreter();
  return kProblem;
}

const Interpreter* interpreter() { return understood; }

void watchCode(Address code) {
  // CPython offers nothing else that tells of this without the GIL.
  std::atomic_ref destructor(reinterpret_cast<Type*>(found.codeType)->destroy);
  if (Destructor none = nullptr;
      originalDestructor == nullptr && originalDestructor.compare_exchange_strong(none, destructor))
    destructor = destroyCode;
  const auto [word, bit] = bitOf(code);
  word |= bit;
}

}  // namespace tracecup::stacks::python
