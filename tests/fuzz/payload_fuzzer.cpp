// The reader of NVTX payloads, with schemas that are as random as the payloads.
#include <rapidjson/reader.h>

#include <vector>

#include "fuzz.h"
#include "sources/nvtx/payload/decoder.h"

using namespace tracecup::nvtx::payload;

namespace {

bool isJson(const std::string& text) {
  rapidjson::StringStream stream(text.c_str());
  rapidjson::BaseReaderHandler<> ignored;
  return rapidjson::Reader().Parse<rapidjson::kParseValidateEncodingFlag>(stream, ignored);
}

}  // namespace

int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  std::span input(data, size);
  const auto next = [&]() -> uint64_t {
    const uint8_t byte = input.empty() ? 0 : input[0];
    input = input.subspan(input.empty() ? 0 : 1);
    return byte;
  };
  Types types;
  uint64_t id = 0;
  for (int schema = 0; schema < 2; ++schema) {
    const uint64_t shape = next();
    std::vector<GivenEntry> entries(shape % 8);
    for (GivenEntry& entry : entries) {
      const uint64_t flags = next();
      const uint64_t type = next();
      entry = {.flags = (flags & 0x7F) | (flags >= 0x80 ? GivenEntry::kHidden : 0) |
                        (flags & 1U) * GivenEntry::kDeepCopy,
               .type = type >= 128 ? id : type,
               .detail = next(),
               .offset = next()};
    }
    id = types.add(nullptr, GivenSchema{.present = GivenSchema::kHasPacking,
                                        .form = 1 + shape / 8 % 4,
                                        .entries = entries.data(),
                                        .entryCount = entries.size(),
                                        .packing = shape / 32});
  }
  const Blob blob{id, input.size(), input.data()};
  const Decoded decoded = decode(types, nullptr, {&blob, 1});
  fuzz::require(decoded.json.empty() || isJson(decoded.json), "it is JSON");
  fuzz::require(decoded.json.size() <= kLongestJson, "it keeps to its limit");
  return 0;
}
