// The readers of module images: fat binaries, cubins and PTX.
#include "fuzz.h"
#include "model/fat_binary.h"
#include "model/symbols.h"

using namespace tracecup;

namespace {

void requireTakenFrom(std::string_view text, const model::Names& names) {
  for (const std::string& name : names)
    fuzz::require(text.find(name) != std::string_view::npos, "a name comes from the image");
}

// As both, since a fat binary's entry may be of another kind than it says.
void readCode(Bytes code) {
  const std::string_view text(reinterpret_cast<const char*>(code.data()), code.size());
  requireTakenFrom(text, model::variablesOfPtx(text));
  if (const auto cubin = ElfFile::parse(code)) {
    requireTakenFrom(text, model::variablesOfCubin(*cubin));
    requireTakenFrom(text, model::kernelsThatCallDriver(*cubin));
  }
}

}  // namespace

int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  const Bytes input = std::as_bytes(std::span(data, size));
  readCode(input);
  readCode(model::cubinFor(input, 86));
  readCode(model::ptxFor(input, 999));
  return 0;
}
