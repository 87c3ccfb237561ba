// NVTX's extensions, each of which offers its own table of functions.
#pragma once

#include <cstddef>
#include <cstdint>

namespace tracecup::nvtx {

// What NVTX passes to InitializeInjectionNvtxExtension. Older toolkits have no header for it.
struct ExtensionModule {
  struct Table {
    size_t id;
    size_t size;
    intptr_t* functions;
  };

  uint16_t nvtxVersion;
  uint16_t structSize;
  uint16_t moduleId;
  uint16_t compatibilityId;
  size_t tableCount;
  Table* tables;
};

// Serves the schemas, marks and ranges of the payload extension. The rest gets a diagnostic.
void installExtension(const ExtensionModule& module);

}  // namespace tracecup::nvtx
