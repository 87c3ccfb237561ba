// NVTX's strings and domains. None is ever freed, as records point at their names.
#pragma once

#include <cstdint>

#include "sources/nvtx/types.h"

namespace tracecup::nvtx {

// An interned copy in UTF-8. Null stays null.
const char* keep(const char* text);
const char* keep(const wchar_t* text);

// A registered string's handle is its interned text.
template <typename Char>
nvtxStringHandle_t registerString(nvtxDomainHandle_t /*domain*/, const Char* text) {
  return reinterpret_cast<nvtxStringHandle_t>(const_cast<char*>(keep(text)));
}

// Interned. Null if there is none.
const char* messageOf(const nvtxEventAttributes_t& attributes);

struct Domain {
  const char* name = nullptr;  // Null for the default domain.
  uint32_t id = 0;
  // One of kLibraries, or null.
  const char* library = nullptr;
};

// One name always gives the same domain.
nvtxDomainHandle_t domainNamed(const char* internedName);
const Domain& domainOf(nvtxDomainHandle_t handle);

}  // namespace tracecup::nvtx
